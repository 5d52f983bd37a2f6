"""A posterior as independent parts. Each is a weighted set of nodes, with conjugate blocks at every node."""
