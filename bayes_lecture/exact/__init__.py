"""Matches a model's description to conjugate pairs, and presents the result as a `Solution`."""
