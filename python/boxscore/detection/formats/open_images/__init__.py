"""The files that go with Open Images' table of boxes."""
