"""NUTS, on prior × likelihood over the sufficient statistics, or on the model as it is written."""
