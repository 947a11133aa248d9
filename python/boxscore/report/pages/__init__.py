"""What each kind of page says. The files in `templates` lay it out."""
