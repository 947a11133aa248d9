"""One module a topic. Each has a `TITLE` and a generator `cases(seed)`."""
