"""Reads a `pm.Model` into plain records. Only this package knows PyTensor's op classes."""
