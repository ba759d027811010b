"""The picture of its problem that a chapter opens on, where it has no figure to touch.

The batches and numbers in them are computed, and not typed.
"""

from collections.abc import Callable, Sequence

import torch

from padwise import BucketBatchSampler, pad
from padwise.teaching._corpus import load_corpus
from padwise.teaching._drawing.draw import draw
from padwise.teaching._drawing.picture import (
    Cell,
    Kind,
    Picture,
    bars,
    cells,
    outcome,
    panel,
    share,
)
from padwise.teaching._models import DECODER, ENCODER
from padwise.teaching.figures._parts import best_parts, part_bars


def opening(topic: str) -> Picture:
    """The picture at the top of the chapter on this topic."""
    if topic not in _OPENINGS:
        raise ValueError(f"there is no opening {topic!r}. Choose from {[*_OPENINGS]}.")
    picture = _OPENINGS[topic]()
    return Picture(f'<div class="pw-full">{panel(picture.html)}</div>', picture.text)


def _row(values: Sequence[object], wrong_from: int, name: str = "") -> list[Cell]:
    row: list[Cell] = [(name, "head")] if name else []
    return row + [(str(x), i < wrong_from or "wrong") for i, x in enumerate(values)]


def _paragraph_lengths(count: int) -> list[int]:
    from transformers import AutoTokenizer

    texts = [row["text"] for row in load_corpus("train", count)]
    tokenizer = AutoTokenizer.from_pretrained(ENCODER)
    ids = tokenizer(texts, truncation=True, max_length=512)["input_ids"]
    return [len(sample) for sample in ids]


def _parts(parts: list[list[int]], scale: int, title: str) -> Picture:
    total = sum(len(part) * max(part) for part in parts)
    return part_bars(parts, scale, title, share(sum(map(sum, parts)), total))


def _zero_pad() -> Picture:
    samples = [[4, 2, 6, 8, 5], [9, 3], [6, 0, 3]]
    values = pad(samples).values
    meant, got = [], []
    for sample, row in zip(samples, values, strict=True):
        gap: list[Cell] = [("", "head")] * (len(row) - len(sample))
        mean = f"mean {sum(sample) / len(sample):g}"
        meant.append([*_row(sample, len(sample)), *gap, (mean, "plain")])
        mean = f"mean {row.float().mean():.2g}"
        got.append([*_row(row.tolist(), len(row)), (mean, "wrong" if gap else "plain")])
    words = "The zeros count as data, and nothing says which of them is real."
    grids = cells(meant, "Your samples") + cells(got, "Padded with zeros, and no mask")
    return grids + outcome(words, False)


def _padded_too_early() -> Picture:
    samples = [[3, 1, 4, 1, 5, 9], [2, 6], [5, 3, 5], [8]]
    first, second = pad(samples[:2]), pad(samples[2:])
    drawn = [
        [(str(x), real) for x, real in zip(row.tolist(), mask.tolist(), strict=True)]
        for row, mask in ((chunk.values[1], chunk.mask[1]) for chunk in (first, second))
    ]
    words = "Each chunk was padded to its own width, so a shuffled batch is ragged."
    return (
        draw(first, title="map, chunk 1", caption="")
        + draw(second, title="map, chunk 2", caption="")
        + cells(drawn, "A batch takes one of each")
        + outcome(words, False)
    )


def _too_long() -> Picture:
    limit, samples = 6, [[3, 1, 4, 1, 5, 9, 2, 6, 5], [8, 9], [7, 9, 3, 2]]
    batch = pad(samples)
    rows = [_row(range(batch.mask.shape[1]), limit, "position")]
    rows[0][1 : limit + 1] = [(str(i), "head") for i in range(limit)]
    for values, mask in zip(batch.values.tolist(), batch.mask.tolist(), strict=True):
        rows.append([("", "head"), *zip(map(str, values), mask, strict=True)])
    words = "One long sample makes the batch wider than the model, and the step fails."
    return cells(rows, f"A model with {limit} positions") + outcome(words, False)


def _tf_data() -> Picture:
    import tensorflow as tf

    samples = [[3, 1, 4, 1, 5], [9, 2], [6, 0, 8]]
    spec = tf.TensorSpec([None], tf.int64)
    dataset = tf.data.Dataset.from_generator(lambda: samples, output_signature=spec)
    batch = next(iter(dataset.padded_batch(3))).numpy().tolist()
    rows: list[list[Cell]] = []
    for sample, row in zip(samples, batch, strict=True):
        rows.append([(str(x), i < len(sample)) for i, x in enumerate(row)])
    mask: list[list[Cell]] = [
        [
            (str(int(x != "0")), "wrong" if real and x == "0" else real)
            for x, real in row
        ]
        for row in rows
    ]
    words = (
        "padded_batch gives no mask. One made from the values takes a real 0 for a pad."
    )
    return (
        draw(samples, title="Ragged samples")
        + cells(rows, "padded_batch(3)")
        + cells(mask, "batch != 0")
        + outcome(words, False)
    )


def _labels() -> Picture:
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(DECODER)
    sample = tokenizer.encode("Thank you") + [tokenizer.eos_token_id]
    ids = pad([sample], value=tokenizer.eos_token_id, length=7).values[0]
    words = [
        tokenizer.decode(x).strip().replace(tokenizer.eos_token, "EOS") for x in ids
    ]
    inputs: list[Cell] = [(word, i < len(sample)) for i, word in enumerate(words)]
    rows = [
        [("reads", "head"), *inputs[:-1]],
        _row(words[1:], len(sample) - 1, "predicts"),
    ]
    pads, labels = len(ids) - len(sample), len(ids) - 1
    verdict = f"{pads} of the {labels} targets are pads, and the loss counts them all."
    return cells(rows, "A padded text, used as its own labels") + outcome(
        verdict, False
    )


def _images() -> Picture:
    images = [torch.ones(4, 2), torch.ones(2, 5)]
    masks = pad(images, axes=(0, 1)).mask.tolist()
    picture = Picture("", "")
    for name, image, mask in zip(("tall", "wide"), images, masks, strict=True):
        title = f"A {name} image, {image.shape[0]} × {image.shape[1]}"
        picture += cells([[("\xa0", real) for real in row] for row in mask], title)
    words = "With two ragged axes, no sample fills the batch, and the mask needs both."
    return picture + outcome(words, False)


def _bucketing() -> Picture:
    lengths = _paragraph_lengths(32)
    shuffled = [lengths[i : i + 4] for i in range(0, len(lengths), 4)]
    sampler = BucketBatchSampler(lengths, batch_size=4, shuffle=False)
    by_length = [[lengths[i] for i in batch] for batch in sampler]
    picture = _parts(shuffled, max(lengths), "Shuffled batches")
    return picture + _parts(by_length, max(lengths), "The same, by length")


def _measuring() -> Picture:
    lengths = _paragraph_lengths(16)
    fixed = bars([(0, [n]) for n in lengths], 512, 512, "Fixed", f"{16 * 512:,} cells")
    picture = fixed
    for title, parts in [("Dynamic", [lengths]), ("Split", best_parts(lengths))]:
        total = sum(len(part) * max(part) for part in parts)
        picture += part_bars(parts, 512, title, f"{total:,} cells")
    return picture


def _checking() -> Picture:
    from transformers import GPT2Config, GPT2LMHeadModel

    with torch.random.fork_rng():
        torch.manual_seed(0)
        sizes = {"n_layer": 1, "n_embd": 8, "n_head": 1, "initializer_range": 1.0}
        model = GPT2LMHeadModel(GPT2Config(vocab_size=10, **sizes)).eval()
    sample, rows = [3, 1, 4], []
    for name, width in [("alone", 3), ("in a batch", 6)]:
        ids, mask, _ = pad([sample], length=width)
        loss = model(ids, attention_mask=mask, labels=ids).loss.item()
        row: list[Cell] = [(name, "head")]
        row += zip(map(str, ids[0].tolist()), mask[0].tolist(), strict=True)
        row += [("", "head")] * (6 - width)
        rows.append([*row, (f"loss {loss:.1f}", "plain" if mask.all() else "wrong")])
    words = "No error is raised. Only the comparison shows that something is wrong."
    return cells(rows, "One sample, run twice by one script") + outcome(words, False)


def _no_padding() -> Picture:
    samples = [[3, 1, 4, 1, 5], [9, 2], [6, 0, 8]]
    batch = pad(samples)
    kinds: list[Kind] = [True, "other", True]
    rows: list[list[Cell]] = []
    for values, mask, kind in zip(batch.values, batch.mask, kinds, strict=True):
        pairs = zip(values.tolist(), mask.tolist(), strict=True)
        rows.append([(str(x), real and kind) for x, real in pairs])
    packed = [cell for row in rows for cell in row if cell[1]]
    padded = cells(rows, "A padded batch", share(len(packed), batch.mask.numel()))
    return padded + cells([packed], "One row", share(len(packed), len(packed)))


_OPENINGS: dict[str, Callable[[], Picture]] = {
    "zero-pad": _zero_pad,
    "hugging-face": _padded_too_early,
    "lightning": _too_long,
    "tf-data": _tf_data,
    "labels": _labels,
    "media": _images,
    "bucketing": _bucketing,
    "measuring": _measuring,
    "checking": _checking,
    "no-padding": _no_padding,
}
