"""Groups of options, each with the code that acts on them. Most serve several commands."""
