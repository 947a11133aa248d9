"""The steps of an evaluation: prepare, match, accumulate and summarize."""
