"""One field of all the samples that were read: its shape, and its odd samples."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from itertools import combinations
from typing import Any, NamedTuple

from padwise._check.dataset.item import Item
from padwise._collate.fill import channel_axis
from padwise._collate.names import meaning_of
from padwise._collate.structure import join_name

_EQUAL_TO_UNEQUAL = 4  # two fields that agree this much more often are meant to agree
_LEAVE_OUT = "or leave such samples out of the data set."
_RGB = 'Call .convert("RGB") on every image as you load it.'


class Odd(NamedTuple):
    """Samples that are unlike the others. `what` describes the first of them."""

    indices: list[int]
    what: str
    fix: str


class Column:
    """The whole sample is a column too, with the name ""."""

    def __init__(self, items: dict[int, Item], name: str = "", key: Any = None) -> None:
        self.name, self.key, self.kind = name, key, meaning_of(key).kind
        self.items = items  # by index. The odd ones are taken out as they are found
        self.odd: list[Odd] = []
        self.parts: list[Column] = []
        self.sizes: list[set[int | None]] = []  # on each axis

        is_list_of_fields = not name and _are_lists_of_fields(items)
        if is_list_of_fields:
            self._keep_usual(lambda item: item.is_list, _other_type)
        else:
            self._keep_usual(_family, _other_type)
        self.usual = next(iter(self._filled().values()))
        self.is_record = is_list_of_fields or self.usual.kind in ("mapping", "record")
        if self.is_record:
            self._read_parts()
        elif self.usual.kind == "numbers":
            self._read_shape()

    @property
    def label(self) -> str:
        return f"field {self.name!r}" if self.name else "the sample"

    @property
    def ragged_axes(self) -> list[int]:
        return [
            i for i, found in enumerate(self.sizes) if None in found or len(found) > 1
        ]

    def lengths(self) -> dict[int, Any]:
        """Each sample's sizes on the ragged axes."""
        axes = self.ragged_axes
        return {
            i: (0,) if item.blank else item.rows or tuple(item.shape[a] for a in axes)
            for i, item in self.items.items()
        }

    def walk(self) -> Iterator["Column"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def _filled(self) -> dict[int, Item]:
        return {
            i: item for i, item in self.items.items() if not item.blank
        } or self.items

    def _keep_usual(
        self,
        feature: Callable[[Item], Hashable],
        explain: Callable[[Item, Item], tuple[str, str]],
    ) -> None:
        """Note the items that lack the most common `feature`, and take them out."""
        filled = self._filled()
        present = [item for item in filled.values() if item.kind != "none"]
        ((common, _),) = Counter(map(feature, present or filled.values())).most_common(
            1
        )
        usual = next(item for item in filled.values() if feature(item) == common)
        fits_blank = usual.is_list or bool(usual.shape)
        compared = filled if fits_blank else self.items
        if others := [i for i, item in compared.items() if feature(item) != common]:
            what, fix = explain(self.items[others[0]], usual)
            self.odd.append(Odd(others, f"{self.label} {what}", fix))
            self.items = {i: self.items[i] for i in sorted(self.items.keys() - others)}

    def _read_parts(self) -> None:
        self._keep_usual(lambda item: frozenset(item.parts), _other_fields)
        self.usual = next(iter(self._filled().values()))
        for key in self.usual.parts:
            items = {i: item.parts[key] for i, item in self._filled().items()}
            self.parts.append(Column(items, join_name(self.name, key), key))

    def _read_shape(self) -> None:
        self._keep_usual(lambda item: len(item.shape), _other_rank)
        if not any(0 in item.shape for item in self._filled().values()):
            self._keep_usual(lambda item: item.dtype, _other_type)
        shapes: list[Any] = [item.shape for item in self._filled().values()]
        is_regular = not any(None in shape for shape in shapes)
        if is_regular and (axis := channel_axis(self.kind, shapes)) is not None:
            self._keep_usual(lambda item: item.shape[axis], _other_channels)
        shapes = [item.shape for item in self._filled().values()]
        self.sizes = [set(on_axis) for on_axis in zip(*shapes, strict=True)]
        if len(shapes) < len(self.items):
            self.sizes[0].add(0)


def _other_type(odd: Item, usual: Item) -> tuple[str, str]:
    fix = f"Make it {usual.name}, {_LEAVE_OUT}"
    if odd.name.startswith("PIL") and usual.name.startswith("PIL"):
        fix = _RGB
    return f"is {odd.name}, where others have {usual.name}.", fix


def _family(item: Item) -> Hashable:
    return item.name if item.name.startswith("PIL") else item.kind


def _are_lists_of_fields(items: dict[int, Item]) -> bool:
    """Whether lists are like [x, y], and not like [3, 1, 4] or a list of frames."""
    first = next(iter(items.values()))
    parts = first.parts.values()
    if not first.is_list or len(parts) < 2:
        return False
    if len({(part.kind, len(part.shape)) for part in parts if not part.blank}) > 1:
        return any(part.shape or part.kind != "none" for part in parts)
    same_count = all(len(item.parts) == len(parts) for item in items.values())
    shapes = {item.shape for item in items.values()}
    is_table = len(shapes) == 1 and not first.rows and first.parts[0].is_list
    return (
        same_count and len(parts) <= 3 and bool(first.parts[0].shape) and not is_table
    )


def _other_fields(odd: Item, usual: Item) -> tuple[str, str]:
    if usual.kind != "mapping":
        return (
            f"has {len(odd.parts)} fields, where others have {len(usual.parts)}.",
            "Give every sample the same fields. If it is one sequence, make it a list.",
        )
    differences = {
        "lacks": [key for key in usual.parts if key not in odd.parts],
        "also has": [key for key in odd.parts if key not in usual.parts],
    }
    said = " and ".join(
        f"{verb} {keys[:5]}" for verb, keys in differences.items() if keys
    )
    return f"has other keys than most: it {said}.", "Give every sample the same keys."


def _other_rank(odd: Item, usual: Item) -> tuple[str, str]:
    fix = "Give it the same axes as the others. x[None] adds a first axis of size 1, "
    fix += "and x[0] removes one."
    if odd.shape == (0,) and None not in usual.shape:
        fix = f"Give an empty sample its axes too: x.reshape{(-1, *usual.shape[1:])}."
    if {len(odd.shape), len(usual.shape)} == {2, 3}:
        fix += f" Is it a grey image? {_RGB}"
    return f"has another number of axes (its rank): {_shapes(odd, usual)}", fix


def _other_channels(odd: Item, usual: Item) -> tuple[str, str]:
    mono = "Make every recording mono: x.mean(0, keepdim=True)."
    what = f"seems to have another number of channels: {_shapes(odd, usual)}"
    return what, mono if len(usual.shape) == 2 else _RGB


def _shapes(odd: Item, usual: Item) -> str:
    return f"its shape is {odd.shape}, where others have shapes like {usual.shape}."


def unequal_lengths(sample: Column) -> list[Odd]:
    """The samples in which two fields differ in length, if they mostly do not."""
    ragged = {c.label: c.lengths() for c in sample.walk() if c.ragged_axes}
    found: dict[tuple[int, ...], Odd] = {}  # a third field may differ in the same ones
    for (first, a), (second, b) in combinations(ragged.items(), 2):
        both = [i for i in a if i in b]
        others = [i for i in both if a[i] != b[i]]
        # The most common length is no evidence: both fields may be truncated to it.
        equal = Counter(a[i] for i in both if a[i] == b[i])
        evidence = equal.total() - max(equal.values(), default=0)
        if others and evidence >= _EQUAL_TO_UNEQUAL * len(others):
            own, theirs = (" by ".join(map(str, x[others[0]])) for x in (b, a))
            what = (
                f"{second} has length {own}, but {first} has {theirs}. In most samples "
                "they are equal."
            )
            fix = (
                "If one has an entry for each entry of the other, as tags do for "
                "tokens, repair the sample or leave it out. If they may differ, the "
                "code below is right."
            )
            found.setdefault(tuple(others), Odd(others, what, fix))
    return list(found.values())
