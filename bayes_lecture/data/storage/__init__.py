"""The one stored format, which `exact.save`, `bl.load` and the command `fit` share. Start at `state.py`."""
