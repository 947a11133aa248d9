"""The guards of streaming/slips.py, until that calls `checks.check_evaluation`."""
