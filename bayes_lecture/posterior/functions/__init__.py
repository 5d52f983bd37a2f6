"""Any function of the unknowns. Start at `function.py`."""
