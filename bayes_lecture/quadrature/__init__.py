"""Numerical integration of a density, with its error controlled. NumPy and SciPy only.

A density has one or two axes. With one, there may be many independent groups, which are all integrated at once.
A *point* is a row of coordinates followed by the number of its group.
"""
