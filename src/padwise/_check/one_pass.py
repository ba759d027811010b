"""A check must not use up samples that training would then lack."""

from collections.abc import Iterator
from typing import Any

from padwise._batch.bucket_stream import BucketStream
from padwise._batch.stream_source import gives_one_pass


def check_starts_again(stream: Any) -> None:
    source = stream._source.samples if isinstance(stream, BucketStream) else stream
    held = getattr(source, "__dict__", {}).values()
    if gives_one_pass(source) or any(isinstance(item, Iterator) for item in held):
        raise TypeError(
            f"this {type(source).__name__} reads from an iterator, so the check would "
            "use up its first samples. Make it a second time, and take "
            "list(itertools.islice(that, 500)) as the data set to check."
        )
