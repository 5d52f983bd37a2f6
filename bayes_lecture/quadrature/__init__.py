"""Numerical integration of a density over one or two scalars, with its error controlled. NumPy and SciPy only."""
