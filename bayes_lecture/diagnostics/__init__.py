"""Holds draws against the exact posterior, and gives a verdict with a known error rate."""
