"""Sums over discrete states. Each is a block, so it serves alone or at every node of any other rule."""
