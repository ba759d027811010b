"""Batch variable-length data. Needs torch and NumPy alone."""

from padwise._bucketing import BucketBatchSampler
from padwise._collators import PadCollator
from padwise._explaining import explain
from padwise._invariance import check_padding
from padwise._masks import last_token, masked_mean, position_ids, token_loss
from padwise._pack_collator import PackCollator
from padwise._packing import pack
from padwise._padding import Padded, pad
from padwise._profiling import profile
from padwise._tokenizing import TokenizeCollator
from padwise._workers import check_workers

__all__ = [
    "BucketBatchSampler",
    "PackCollator",
    "PadCollator",
    "Padded",
    "TokenizeCollator",
    "check_padding",
    "check_workers",
    "explain",
    "last_token",
    "masked_mean",
    "pack",
    "pad",
    "position_ids",
    "profile",
    "token_loss",
]
