"""Tables with a box in each row: CSV and TSV files, and data frames."""
