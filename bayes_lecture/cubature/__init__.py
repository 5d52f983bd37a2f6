"""Integrals over up to twenty scalars: Sobol points through a fitted heavy-tailed map, with a measured error."""
