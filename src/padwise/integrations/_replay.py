"""Count the batches that a loader gives from a stream, with a checksum of them."""

import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from padwise._batch.bucket_stream import StreamBatch
from padwise._batch.stream_place import Place


def counted(
    batches: Iterable[tuple[int, Any]], epoch: int
) -> Iterator[tuple[Place, Any]]:
    """From each batch with its own checksum, each batch with the place after it."""
    total = 0
    for done, (checksum, batch) in enumerate(batches, 1):
        total = zlib.crc32(checksum.to_bytes(4, "little"), total)
        yield Place(epoch, done, total), batch


def checksum_of(batch: Any) -> int:
    """Of sizes alone, as random noise or masking changes the values in every run."""
    if isinstance(batch, StreamBatch):
        return batch._checksum
    return zlib.crc32(repr(_sizes(batch)).encode())


def _sizes(value: Any) -> Any:
    if isinstance(value, Mapping):
        return [_sizes(value[key]) for key in sorted(value, key=str)]
    if isinstance(value, str | bytes):
        return len(value)
    if isinstance(value, list | tuple):
        flat = isinstance(value, list) and value and isinstance(value[0], int | float)
        return len(value) if flat else [_sizes(item) for item in value]
    nested = getattr(value, "is_nested", False)  # such a tensor has no plain shape
    return () if nested else tuple(getattr(value, "shape", ()))
