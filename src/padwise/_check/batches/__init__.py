"""`check_batches`. Start reading at `check_batches.py`."""
