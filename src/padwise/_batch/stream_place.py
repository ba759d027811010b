"""The place in a stream that can be saved, and the checks on going back to it."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from padwise._batch.epoch import list_changes

Batch = TypeVar("Batch")


class Place(NamedTuple):
    """How far one pass over a stream has come."""

    epoch: int
    done: int = 0  # batches
    checksum: int | None = 0  # of the lengths so far. None where it is not known
    ended: bool = False  # no batch is left in this pass


def read_place(state: Any) -> Place:
    if not isinstance(state, Mapping) or not {*Place._fields, "settings"} <= set(state):
        raise ValueError(
            f"this is not the state of a BucketStream: {state!r:.80}. Pass what its "
            "state_dict() gave. The state of a loader goes to that loader."
        )
    return Place(*(state[name] for name in Place._fields))


def replay(
    batches: Iterator[tuple[Place, Batch]], start: Place, way_out: str
) -> Iterator[tuple[Place, Batch]]:
    """Read a pass from its top, and give the batches after `start`."""
    done = 0
    for place, batch in batches:
        done = place.done
        if done > start.done:
            yield place, batch
        elif done == start.done and start.checksum not in (None, place.checksum):
            raise _cannot_resume("it now gives samples of other lengths", way_out)
    if done < start.done:
        reason = f"it now ends after {done} batches, and {start.done} were done"
        raise _cannot_resume(reason, way_out)


def check_same_stream(then: dict[str, Any], now: dict[str, Any], way_out: str) -> None:
    if changes := list_changes(then, now):
        raise _cannot_resume(f"its settings have changed ({changes})", way_out)


def _cannot_resume(reason: str, way_out: str) -> ValueError:
    return ValueError(
        f"the stream cannot resume in the middle of this epoch, as {reason}. Going on "
        "would repeat some samples and skip others. Use the same source and settings "
        "as before, and shuffle only by a fixed seed and the epoch. " + way_out
    )
