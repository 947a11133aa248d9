"""Side-by-side benchmarks. Run `python -m bench --help` from the root of the checkout."""
