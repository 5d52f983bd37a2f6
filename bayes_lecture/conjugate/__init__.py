"""The mathematics, on NumPy and SciPy alone: a likelihood contributes statistics, and a family updates."""
