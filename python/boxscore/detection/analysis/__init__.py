"""Analyses of an evaluation: its errors, its figures at a score threshold, and its noise."""
