"""`check` and `calibrate`: sampling, examining and reporting."""
