"""Pictures of failures: shapes and label maps, drawn on the photos."""
