"""How often each sample of a stream comes: with workers, and after a restart."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from padwise import BucketStream
from padwise.teaching._drawing.picture import Cell, Picture, cells, outcome
from padwise.teaching.figures._scenes import Control, Scenes

_SAMPLES = range(12)
_LENGTHS = [5, 1, 8, 2, 7, 4, 3, 9, 1, 6, 8, 2]
_BUFFER, _BATCH = 6, 2


class StreamShares(Scenes):
    """Each worker of each rank reads its own copy of the stream."""

    def __init__(self) -> None:
        takers = {"nobody": (), "workers": ("worker",)}
        super().__init__(
            "Who reads which sample of a stream",
            Control("Ranks", {"1": 1, "2": 2}, start=1),
            Control("Workers in each", {"1": 1, "2": 2, "3": 3}, start=1),
            Control(
                "Divided among", takers | {"ranks and workers": ("rank", "worker")}
            ),
        )

    def draw(self, ranks: int, workers: int, divides: tuple[str, ...]) -> list[Picture]:
        readers = {}
        for rank in range(ranks):
            for worker in range(workers):
                share = _SAMPLES[rank::ranks] if "rank" in divides else _SAMPLES
                share = share[worker::workers] if "worker" in divides else share
                readers[f"R{rank} W{worker}"] = share
        key = "R is a rank, the process for one GPU. W is a worker that loads for it."
        return _tally(readers, key)


class StreamRestart(Scenes):
    """A real `BucketStream` is stopped after some batches, and started again."""

    def __init__(self) -> None:
        stops = {f"batch {n}": n for n in range(1, len(_SAMPLES) // _BATCH)}
        saved = {"nothing": "", "source's place": "source", "stream's state": "stream"}
        super().__init__(
            "What a restart loses",
            Control("Stop after", stops, start=1, is_slider=True),
            Control("You saved", saved, start=1),
        )

    def draw(self, stop: int, saved: str) -> list[Picture]:
        source = _Source(start=0)
        stream = _bucketed(source)
        before = sum(islice(stream, stop), [])

        restarted = _bucketed(_Source(start=source.place if saved == "source" else 0))
        if saved == "stream":
            restarted.load_state_dict(stream.state_dict())
        after = sum(restarted, [])

        note = (
            f"The buffer holds {_BUFFER} samples, and a batch has {_BATCH}. At the "
            f"stop, the source had given {source.place} samples."
        )
        return _tally({"before": before, "after": after}, note)


class _Source:
    """The samples from `start` on. `place` is the next one that it would give."""

    def __init__(self, start: int) -> None:
        self.start = self.place = start

    def __iter__(self) -> Iterator[int]:
        for sample in _SAMPLES[self.start :]:
            self.place = sample + 1
            yield sample


def _bucketed(source: _Source) -> BucketStream:
    return BucketStream(
        source,
        _LENGTHS.__getitem__,
        batch_size=_BATCH,
        buffer_size=_BUFFER,
        sharded=False,
    )


def _tally(readers: Mapping[str, Sequence[int]], note: str) -> list[Picture]:
    """A row for each reader, and below them the times that each sample came."""
    times = Counter(sample for share in readers.values() for sample in share)
    rows: list[list[Cell]] = []
    for name, share in readers.items():
        rows.append([(name, "head")])
        rows[-1] += [(str(x), True) if x in share else ("", "head") for x in _SAMPLES]
    rows.append([("times", "head")])
    for sample in _SAMPLES:
        rows[-1].append(
            (f"{times[sample]}×", "plain" if times[sample] == 1 else "wrong")
        )

    lost = sum(times[sample] == 0 for sample in _SAMPLES)
    repeated = sum(times[sample] > 1 for sample in _SAMPLES)
    if lost:
        words = f"Lost: {lost} of the {len(_SAMPLES)} samples."
    elif repeated:
        words = f"Repeated: {repeated} of the {len(_SAMPLES)} samples."
    else:
        words = "Every sample comes exactly once."
    return [cells(rows, note=note), outcome(words, not lost and not repeated)]
