"""Tell whether two workers divided a stream between them.

A sample that both workers gave proves nothing yet: the stream may hold it twice, or be
random. So their samples are compared with those that one worker gives alone.
"""

from collections import Counter
from dataclasses import replace

from padwise._alone.compare import CouldNotTell
from padwise._check.workers.watched_loader import Failure, WatchedLoader

SHARE = "share the stream"
_REPEAT = "the workers repeat each other"


def check_shares(together: WatchedLoader) -> int:
    """The number of samples, or else a `Failure` or `CouldNotTell` is raised."""
    first, second = together.samples
    too_long = CouldNotTell(
        f"the stream had not ended after {len(first + second):,} samples, so repeated "
        "and lost samples may not show.",
        "Check the same stream over a small part of your data, such as a few hundred "
        "samples. Or raise timeout, to read further.",
    )
    if not (together.ended or _begin_alike(first, second)):
        raise too_long
    seconds = together.seconds * (3 if together.ended else 0.2)
    try:
        alone = replace(together, workers=1, seconds=seconds).run()
    except Failure as failure:  # such as a queue, which can be read only once
        raise CouldNotTell(
            f"a second reading, with one worker, failed: {failure.error}",
            "Check a stream that starts again each time, with any number of workers.",
        ) from None
    (stream,) = alone.samples
    if together.ended and alone.ended:
        return _compare_all(first, second, stream)
    in_pairs = _begin_alike(stream[0::2], stream[1::2])  # a, a, b, b: rightly shared
    if _begin_alike(first, second) and not in_pairs:
        raise Failure(SHARE, f"{_REPEAT}: both give the same samples, in order.")
    raise too_long


def _compare_all(first: list[bytes], second: list[bytes], stream: list[bytes]) -> int:
    held, given = Counter(stream), Counter(first + second)
    if given == held:
        return len(stream)
    counts = (
        f"two workers gave {given.total():,} samples, and one gives {len(stream):,}"
    )
    if given < held:
        raise Failure(SHARE, f"the workers lose samples: {counts}.")
    if Counter(first) <= held and Counter(second) <= held:
        if given.total() > len(stream):
            raise Failure(SHARE, f"{_REPEAT}: {counts}.")
        # With few different samples, a random stream could look like this by chance.
        if len(held) >= max(10, 0.75 * len(stream)):
            twice, never = (given - held).total(), (held - given).total()
            raise Failure(SHARE, f"{_REPEAT}: {twice:,} came twice, {never:,} never.")
    raise CouldNotTell(
        f"the samples change from one reading to the next, or do not pickle: {counts}.",
        "Check it again with random changes turned off, and with samples that pickle.",
    )


def _begin_alike(one: list[bytes], other: list[bytes]) -> bool:
    length = min(len(one), len(other))
    return length > 0 and one[:length] == other[:length]
