"""Rows into statistics: a model's own, new ones by keyword or from a table, and stored ones."""
