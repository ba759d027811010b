"""Compare a batch with its samples run alone. Start reading at `compare.py`."""
