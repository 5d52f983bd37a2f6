"""Plots, derivations, and output for notebooks and terminals."""
