"""A PyMC model as plain records: its graph, its links, its laws, and what makes a row."""
