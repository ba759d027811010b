"""Batch variable-length data. Needs torch and NumPy alone."""

from padwise._collators import PadCollator
from padwise._padding import Padded, pad
from padwise._tokenizing import TokenizeCollator
from padwise._workers import check_workers

__all__ = ["PadCollator", "Padded", "TokenizeCollator", "check_workers", "pad"]
