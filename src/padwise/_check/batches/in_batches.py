"""What the batches show without a model: wasted cells, cut samples and lost labels."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from padwise._alone.compare import CouldNotTell
from padwise._alone.tensors import Path, tensors_in
from padwise._batch.profile import profile
from padwise._check.batches.padding import columns_of, kind_of, without_padding
from padwise._check.batches.reading import Group
from padwise._check.batches.report import Finding
from padwise._collate.names import LOSS_MASKS, Kind
from padwise._errors import brief

_MOST = 0.8  # "most samples" are at least this share


class Seen:
    """The batches that were read, and each of their samples alone."""

    def __init__(self, groups: list[Group], may_be_random: bool) -> None:
        self.groups, self.are_rows = groups, groups[0].samples is None
        self.may_be_random = may_be_random
        as_given = [group.batch_of([i]) for group in groups for i in range(len(group))]
        self.alone = without_padding(as_given, self.are_rows)
        self.given, self.real = columns_of(as_given), columns_of(self.alone)
        self.input = next(iter(self.given))

        # A length counts steps, such as tokens, and not the features of each.
        shapes = [x.shape for x in self.real[self.input]]
        ragged = [len(set(sizes)) > 1 for sizes in zip(*shapes, strict=False)]
        self.is_ragged = any(ragged)
        self.lengths = [
            torch.Size(n for n, r in zip(shape, ragged, strict=False) if r).numel()
            for shape in shapes
        ]

    @property
    def is_padded_here(self) -> bool:
        """False if the batch holds texts or a list of samples, which the loop pads."""
        batch, column = self.groups[0].batch, self.given[self.input]
        is_a_list = len(tensors_in(batch)) > len(tensors_in(self.alone[0]))
        has_steps = column[0].ndim > 1 or self.is_ragged
        return has_steps and not (is_a_list and column[0].ndim == 1)

    def in_batches(self, path: Path) -> list[torch.Tensor]:
        found = (tensors_in(group.batch) for group in self.groups)
        return [tensors[path] for tensors in found if path in tensors]

    def label_paths(self) -> list[Path]:
        """The fields with a class for each step: labels by name, or by a -100."""
        return [
            path
            for path, column in self.real.items()
            if holds_steps(column)
            and (
                kind_of(path) is Kind.LABELS
                or any((x == -100).any() for x in self.in_batches(path))
            )
        ]

    def has_labels(self) -> list[bool]:
        """For each sample. True if no field is known to hold labels."""
        columns = [self.real[path] for path in self.label_paths()]
        return [
            not columns or any(bool((column[i] >= 0).any()) for column in columns)
            for i in range(len(self.alone))
        ]


def see(groups: list[Group]) -> Seen:
    """A collator may refuse one sample alone. The batches' rows then stand for them."""
    try:
        return Seen(groups, may_be_random=groups[0].samples is None)
    except Exception as error:
        if all(group.has_a_row_for_each for group in groups):
            return Seen([group.as_rows() for group in groups], may_be_random=False)
        raise CouldNotTell(
            f"With one sample alone, the collator raises {brief(error)}."
        ) from None


def holds_steps(column: list[torch.Tensor]) -> bool:
    first = column[0]
    return first.ndim > 1 and first.dtype.is_signed and not first.is_floating_point()


def name_of(path: Path) -> str:
    return "batch" + "".join(f"[{key!r}]" for key in path)


def _cells(tensors: list[torch.Tensor]) -> int:
    return sum(x.numel() for x in tensors)


def waste(seen: Seen) -> Iterator[Finding]:
    real, given = _cells(seen.real[seen.input]), seen.given[seen.input]
    share = real / max(_cells(seen.in_batches(seen.input)), 1)
    if share > 1 or not seen.is_padded_here:
        return
    text = f"{share:.0%} of the cells in {name_of(seen.input)} are real."
    if _cells(given) > real and not seen.are_rows:
        widths = {max(x.shape) for x in given}
        width = f" to {max(widths)}" if len(widths) == 1 else ""
        text += (
            f" Even alone, a sample is padded{width}, in the data set or the collator."
        )
    if share >= _MOST or not seen.is_ragged:
        yield Finding("note", text)
        return
    found = profile(seen.lengths, batch_size=max(map(len, seen.groups)))
    ways = {
        "Padding each batch to its longest sample": found.strategies["dynamic"].real,
        "Splitting each batch": found.split.real,
        "Batching similar lengths": found.strategies["bucketed"].real,
    }
    for way, better in ways.items():  # the simplest first
        if better > 1.15 * share:
            text, share = f"{text} {way} would give {better:.0%}.", better
    yield Finding("note", text, "mostly-padding")


def cut_samples(seen: Seen) -> Iterator[Finding]:
    """Truncation piles samples up at the longest length."""
    counts = Counter(seen.lengths)
    longest, *shorter = sorted(counts, reverse=True)
    nearby = max(counts[longest - less] for less in range(1, 6))
    if len(shorter) >= 3 and counts[longest] >= max(4, 3 * nearby):
        yield Finding(
            "note",
            f"{counts[longest]} of {len(seen.lengths)} samples have exactly the "
            f"longest length, {longest}, so they were probably cut (truncated). If "
            "their end holds the answer, raise the limit or leave them out.",
            "truncated-answer" if seen.label_paths() else "long-texts",
        )


def labels_on_pads(seen: Seen) -> Iterator[Finding]:
    """A batch must not have more labels than its samples have."""
    for path, column in seen.real.items():
        kind = kind_of(path)
        if path == seen.input or kind not in (Kind.LABELS, Kind.PLAIN):
            continue
        if not holds_steps(column) or (kind is Kind.PLAIN and _is_a_mask(column)):
            continue
        in_batches = sum(int((x >= 0).sum()) for x in seen.in_batches(path))
        on_pads = in_batches - sum(int((x >= 0).sum()) for x in column)
        if on_pads <= 0:
            continue
        share = f"{on_pads / in_batches:.1%}"
        if kind is Kind.LABELS:
            text = (
                f"{share} of the labels in {name_of(path)} are on pads. Pad the labels "
                "with -100, which the loss skips."
            )
            yield Finding("fault", text, "padded-labels")
        else:
            text = (
                f"If {name_of(path)} holds labels, {share} of them are on pads. "
                "A right loss skips those, which only a check with the model can show."
            )
            yield Finding("doubt", text, "padded-labels")


def _is_a_mask(column: list[torch.Tensor]) -> bool:
    return len(torch.cat([x.flatten() for x in column]).unique()) == 1


def rows_out_of_order(seen: Seen) -> Iterator[Finding]:
    """A collator that sorts the inputs must sort each sample's label with them."""
    start = 0
    for group in seen.groups:
        batch, samples = tensors_in(group.batch), range(start, start + len(group))
        start += len(group)
        rows = batch.get(seen.input, torch.empty(0))
        if len(rows) != len(group) or rows.ndim < 2:
            continue
        places = [_rows_with(seen.given[seen.input][i][0], rows) for i in samples]
        for path, column in seen.given.items():
            if path not in batch or batch[path].shape != (len(group),):
                continue
            values, own = (
                batch[path].tolist(),
                [column[i].sum().item() for i in samples],
            )
            pairs = zip(own, places, strict=True)
            moved = any(
                found and x not in [values[row] for row in found] for x, found in pairs
            )
            if moved and Counter(values) == Counter(own):
                text = (
                    f"The rows of {name_of(path)} are in another order than those of "
                    f"{name_of(seen.input)}. Sort whole samples, and not one field."
                )
                yield Finding("fault", text, "wrong-order")
                return


def _rows_with(sample: torch.Tensor, rows: torch.Tensor) -> list[int]:
    size = len(sample) if sample.ndim else 0
    return [
        i
        for i, row in enumerate(rows)
        if size and (row[:size].equal(sample) or row[-size:].equal(sample))
    ]


def packed_samples(seen: Seen) -> Iterator[Finding]:
    """If a sample is a packed row, its texts cannot be run alone."""
    for path, column in seen.real.items():
        is_positions = path[-1:] == ("position_ids",)
        if is_positions and any((x.diff() < 0).any() for x in column):
            text = (
                f"{name_of(path)} starts again inside a sample, so the data set holds "
                "packed rows. This check cannot see whether their texts read each "
                "other. Pack with PackCollator(model), which proves that they do not."
            )
            yield Finding("doubt", text, "packing-leaks")


def rows_without_labels(seen: Seen) -> Iterator[Finding]:
    has_labels = seen.has_labels()
    if empty := has_labels.count(False):
        # With random masking, a short sample may get none by chance.
        by_chance = seen.may_be_random and empty < _MOST * len(has_labels)
        yield Finding(
            "note" if by_chance else "fault",
            f"{empty} of {len(has_labels)} samples have no label: all of "
            f"{name_of(seen.label_paths()[0])} is -100. They teach nothing, and a "
            "batch of them has a loss of NaN.",
            "truncated-answer",
        )


def lost_loss_mask(seen: Seen, collator: Any) -> Iterator[Finding]:
    """Trainer wraps the collator, to remove each field that the model does not take."""
    kept = getattr(collator, "signature_columns", LOSS_MASKS)
    samples = [x for group in seen.groups for x in group.samples or ()]
    labels = seen.real.get(("labels",), [])
    for sample, own in zip(samples, labels, strict=False):
        for name in LOSS_MASKS if isinstance(sample, Mapping) else ():
            if name not in sample or name in kept:
                continue
            mask, own = torch.as_tensor(sample[name]).flatten(), own.flatten()
            if mask.shape == own.shape and (own[mask == 0] >= 0).any():
                text = (
                    f"Trainer removes the field {name!r} before the collator sees it, "
                    "so the model trains on the prompts too. Set "
                    "remove_unused_columns=False, or use PaddedTrainer."
                )
                yield Finding("fault", text)
                return


def end_token(seen: Seen, end_ids: set[int]) -> Iterator[Finding]:
    """For a causal model, whose labels are its ids. It must learn where a text ends."""
    ids = seen.real[seen.input]
    path = next((p for p in seen.label_paths() if _repeats(seen.real[p], ids)), None)
    if path is None:
        return
    every_label = set(torch.cat([x.flatten() for x in seen.given[path]]).tolist())
    learned, skipped = _around_last_label(ids, seen.real[path])
    if end_ids & every_label or not learned:
        return
    # A mask that was made from the ids takes the end token for padding.
    _, as_given = _around_last_label(seen.given[seen.input], seen.given[path])
    skipped |= Counter({token: as_given[token] for token in end_ids})

    most = _MOST * learned.total()
    token, count = skipped.most_common(1)[0] if skipped else (-1, 0)
    ends_alike = learned.most_common(1)[0][1] >= most  # then that may be the end token
    is_skipped = count >= most / 2 and token not in every_label
    if is_skipped and (token in end_ids or not ends_alike or _is_pad_id(token, seen)):
        text = (
            f"The token {token} follows the last label in {count} of {len(ids)} "
            "samples, and is never a label. If it is the end token, the model cannot "
            "learn to stop. Choose the labels by the mask, and not by the pad id."
        )
        yield Finding("fault", text, "never-stops")
    elif end_ids and not ends_alike and seen.is_ragged:
        text = "The end token is never a label. To teach the model to stop, add it."
        yield Finding("note", text, "never-stops")


def _around_last_label(
    ids: list[torch.Tensor], labels: list[torch.Tensor]
) -> tuple[Counter[int], Counter[int]]:
    """How often each token is a sample's last label, and how often it follows that."""
    last: Counter[int] = Counter()
    following: Counter[int] = Counter()
    for own_ids, own_labels in zip(ids, labels, strict=True):
        places = (own_labels.flatten() >= 0).nonzero()
        if len(places):
            tokens = own_ids.flatten()[int(places[-1]) :].tolist()
            last.update(tokens[:1])
            following.update(tokens[1:2])
    return last, following


def _is_pad_id(token: int, seen: Seen) -> bool:
    in_batches = sum(int((x == token).sum()) for x in seen.in_batches(seen.input))
    return in_batches > sum(int((x == token).sum()) for x in seen.real[seen.input])


def _repeats(labels: list[torch.Tensor], ids: list[torch.Tensor]) -> bool:
    pairs = list(zip(labels, ids, strict=True))
    return all(a.shape == b.shape and ((a == b) | (a < 0)).all() for a, b in pairs)


def end_ids_of(collator: Any, model: Any) -> set[int]:
    """The end tokens that a tokenizer in the collator or the model's config names."""
    collator = getattr(collator, "data_collator", collator)  # Trainer wraps it
    found: set[int] = set()
    for owner in (getattr(collator, "tokenizer", None), getattr(model, "config", None)):
        end = getattr(owner, "eos_token_id", None)
        found.update(end if isinstance(end, list) else [] if end is None else [end])
    return found
