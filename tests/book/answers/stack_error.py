import numpy as np
import torch
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import default_collate

from answers import Answers

failing_batches = Answers("failing_batches")
ragged_fields = Answers("ragged_fields")
collate_ids = Answers("collate_ids")


def chunks(items, size):
    return [items[start : start + size] for start in range(0, len(items), size)]


@failing_batches.right
def min_and_max(lengths, batch_size):
    return [i for i, b in enumerate(chunks(lengths, batch_size)) if min(b) != max(b)]


@failing_batches.right
def asks_the_collator(lengths, batch_size):
    failed = []
    for number, batch in enumerate(chunks(lengths, batch_size)):
        try:
            default_collate([torch.zeros(n) for n in batch])
        except RuntimeError:
            failed.append(number)
    return failed


@failing_batches.right
def compares_with_the_first(lengths, batch_size):
    odd = [i for i, n in enumerate(lengths) if n != lengths[i - i % batch_size]]
    return sorted({i // batch_size for i in odd})


@failing_batches.right
def numpy_numbers(lengths, batch_size):
    return np.flatnonzero([np.ptp(b) for b in chunks(lengths, batch_size)])


@failing_batches.right
def gives_a_set(lengths, batch_size):
    return {i for i, b in enumerate(chunks(lengths, batch_size)) if b[1:] != b[:-1]}


@failing_batches.wrong
def compares_with_the_mean(lengths, batch_size):
    batches = chunks(lengths, batch_size)
    return [i for i, b in enumerate(batches) if sum(b) != b[0] * len(b)]


@ragged_fields.right
def tries_to_stack(samples):
    keys = []
    for key in samples[0]:
        try:
            torch.stack([s[key] for s in samples])
        except RuntimeError:
            keys.append(key)
    return keys


@ragged_fields.right
def any_differs(samples):
    first = samples[0]
    return [k for k in first if any(s[k].size() != first[k].size() for s in samples)]


@ragged_fields.right
def collects_shapes(samples):
    shapes = {}
    for sample in samples:
        for key, x in sample.items():
            shapes.setdefault(key, set()).add(tuple(x.shape))
    return tuple(key for key, seen in shapes.items() if len(seen) > 1)


@ragged_fields.wrong
def zips_the_shapes(samples):
    def differ(a, b):
        return any(m != n for m, n in zip(a.shape, b.shape, strict=False))

    first = samples[0]
    return [k for k in first if any(differ(first[k], s[k]) for s in samples)]


@collate_ids.right
def joins_new_zeros(samples):
    width = max(map(len, samples))
    return torch.vstack([torch.cat([x, x.new_zeros(width - len(x))]) for x in samples])


@collate_ids.right
def uses_functional_pad(samples):
    width = max(map(len, samples))
    return torch.stack([F.pad(x, (0, width - len(x))) for x in samples])


@collate_ids.right
def fills_a_long_tensor(samples):
    batch = torch.zeros(len(samples), max(map(len, samples)), dtype=torch.long)
    for i, x in enumerate(samples):
        batch[i, : len(x)] = x
    return batch


@collate_ids.right
def goes_through_lists(samples):
    width = max(map(len, samples))
    return torch.tensor([x.tolist() + [0] * (width - len(x)) for x in samples])


@collate_ids.wrong
def small_integers(samples):
    return pad_sequence(samples, batch_first=True).to(torch.uint8)
