"""Mean IoU. The core counts pixels (`counts`), and `metrics` holds the formulas."""
