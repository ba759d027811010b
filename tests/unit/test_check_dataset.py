"""Run the code that `check_dataset` writes, and hold it to batches written out here."""

import enum
import itertools
import pickle
import re
from collections import Counter, namedtuple
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from torch import ones, tensor
from torch.utils.data import (
    ConcatDataset,
    DataLoader,
    IterableDataset,
    TensorDataset,
)

from padwise import BucketStream, PadCollator, check_dataset

Pair = namedtuple("Pair", "ids label")
Key = enum.Enum("Key", "IDS")
TextKey = enum.StrEnum("TextKey", "IDS")


@dataclass
class Clip:
    ids: list
    path: Path


class Stream(IterableDataset):
    def __init__(self, make):
        self.make = make

    def __iter__(self):
        yield from self.make()


class Lazy:
    def __init__(self, size, make):
        self.size, self.make, self.asked = size, make, []

    def __len__(self):
        return self.size

    def __getitem__(self, index):
        self.asked.append(index)
        return self.make(index)


def plain(batch):
    """A form that == can compare, dtypes and all."""
    if isinstance(batch, torch.Tensor):
        return str(batch.dtype), tuple(batch.shape), batch.tolist()
    if isinstance(batch, np.ndarray):
        return batch.tolist()
    if isinstance(batch, Mapping):
        return {key: plain(value) for key, value in batch.items()}
    if isinstance(batch, list | tuple):
        return [plain(value) for value in batch]
    return batch


def words(report):
    return " ".join(str(report).split())


def run(dataset, report=None):
    """The first batch from the printed code, which the pickled collator must equal."""
    report = check_dataset(dataset) if report is None else report
    assert report.code.strip() in str(report) and type(report.collator) is PadCollator
    names = {"dataset": dataset}
    exec(report.code, names)
    collator = pickle.loads(pickle.dumps(report.collator))
    for size in (1, 8):
        samples = names["loader"].dataset
        written = DataLoader(samples, size, collate_fn=names["collate"])
        ours = DataLoader(samples, size, collate_fn=collator)
        batches = list(itertools.islice(written, 3))
        assert plain(batches) == plain(list(itertools.islice(ours, 3)))
    return batches[0]


A, B = [3, 1, 4], [9]
IDS = tensor([[3, 1, 4], [9, 0, 0]])
MASK = IDS > 0
LABELS = tensor([[3, 1, 4], [9, -100, -100]])
Y = tensor([0, 1])
BOX = [1.0, 2.0, 3.0, 4.0]
TALL_WIDE = tensor([[[1, 0], [1, 0]], [[1, 1], [0, 0]]])  # (2, 1) and (1, 2), padded
ROWS = tensor([[[3, 1, 4], [9, 0, 0]], [[9, 0, 0], [0, 0, 0]]])
CHAT = [{"role": "user"}, {"role": "assistant"}]

# Samples, and the batch that they must give.
CASES = {
    "bare tensors": ([tensor(A), tensor(B)], (IDS, MASK)),
    "bare lists": ([A, B], (IDS, MASK)),
    "tuples": ([(A, 0), (B, 1)], (IDS, MASK, Y)),
    "one field": ([(tensor(A),), (tensor(B),)], (IDS, MASK)),
    "[x, y]": ([[tensor(A), 0], [tensor(B), 1]], (IDS, MASK, Y)),
    "[ids, tags]": ([[A, A], [B, B]], (IDS, MASK, LABELS)),
    "named tuples": ([Pair(A, 0), Pair(B, 1)], (IDS, MASK, Y)),
    "dataclasses": (
        [Clip(A, Path("a")), Clip(B, Path("b"))],
        {"ids": IDS, "ids_mask": MASK, "path": [Path("a"), Path("b")]},
    ),
    "nested": (
        [({"a": (A, "x")}, 0), ({"a": (B, "y")}, 1)],
        ({"a": (IDS, MASK, ["x", "y"])}, Y),
    ),
    "arrays": (
        [(np.array(A), np.int64(0)), (np.array(B), np.int64(1))],
        (IDS, MASK, Y),
    ),
    "flipped arrays": ([np.array(A[::-1])[::-1], np.array(B)], (IDS, MASK)),
    "equal lists": ([(A, 0), (A, 1)], (tensor([A, A]), Y)),
    "equal tables": ([[A, A]] * 2, tensor([[A, A]] * 2)),
    "equal lists of frames": ([[ones(4)] * 5] * 2, ones(2, 5, 4)),
    "offsets": (
        [{"at": [(0, 2), (3, 5)]}, {"at": []}],
        {
            "at": tensor([[[0, 2], [3, 5]], [[0, 0], [0, 0]]]),
            "at_mask": tensor([[True] * 2, [False] * 2]),
        },
    ),
    "tensor and array": ([np.array(A), tensor(A)], tensor([A, A])),
    "an empty list first": ([[], B], (tensor([[0], [9]]), tensor([[False], [True]]))),
    "per-token labels": ([(A, A), (B, B)], (IDS, MASK, LABELS)),
    "unsigned labels": (
        [(A, np.array(A, "uint16")), (B, np.array(B, "uint16"))],
        (IDS, MASK, LABELS),
    ),
    "float labels": (
        [{"x": A, "labels": [0.5] * 3}, {"x": B, "labels": [0.5]}],
        {"x": IDS, "x_mask": MASK, "labels": MASK * 0.5},
    ),
    "labels first": (
        [{"ner_tags": A, "input_ids": A}, {"ner_tags": B, "input_ids": B}],
        {"ner_tags": LABELS, "input_ids": IDS, "attention_mask": MASK},
    ),
    "a mask in a tuple": (
        [(A, [1, 1, 1], 0), (B, [1], 1)],
        (IDS, MASK.long(), Y),
    ),
    "source and target": ([(A, B), (B, A)], (IDS, MASK, IDS.flip(0), MASK.flip(0))),
    "seq2seq": (
        [{"input_ids": A, "labels": B}, {"input_ids": B, "labels": A}],
        {"input_ids": IDS, "attention_mask": MASK, "labels": LABELS.flip(0)},
    ),
    "a taken mask key": (
        [{"x": A, "x_mask": 0}, {"x": B, "x_mask": 1}],
        {"x": IDS, "x_mask_": MASK, "x_mask": Y},
    ),
    "(1, length)": (
        [{"input_ids": tensor([A])}, {"input_ids": tensor([B])}],
        {"input_ids": IDS, "attention_mask": MASK},
    ),
    "type ids in a tuple": ([(A, A, 0), (B, B, 1)], (IDS, MASK, IDS, Y)),
    "(1, width)": ([{"input_ids": tensor([A])}] * 2, {"input_ids": tensor([A, A])}),
    "time last": (
        [ones(80, 3), ones(80, 1)],
        (MASK[:, None].expand(2, 80, 3).float(), MASK),
    ),
    "time first": (
        [ones(3, 80), ones(1, 80)],
        (MASK[..., None].expand(2, 3, 80).float(), MASK),
    ),
    "a list of frames": (
        [([ones(2)] * 3, 0), ([ones(2)], 1)],
        (MASK[..., None].expand(2, 3, 2).float(), MASK, Y),
    ),
    "images": (
        [ones(3, 2, 1), ones(3, 1, 2)],
        (TALL_WIDE[:, None].expand(2, 3, 2, 2).float(), TALL_WIDE.bool()),
    ),
    "true on padding": (
        [{"x": ids, "key_padding_mask": [False] * len(ids)} for ids in (A, B)],
        {"x": IDS, "x_mask": MASK, "key_padding_mask": ~MASK},
    ),
    "a padding_mask of ones": (
        [{"x": ids, "padding_mask": [True] * len(ids)} for ids in (A, B)],
        {"x": IDS, "padding_mask": MASK},
    ),
    **{
        f"boxes, {name}": (
            [{"boxes": empty, "labels": []}, {"boxes": tensor([BOX]), "labels": [7]}],
            {
                "boxes": tensor([[[0.0] * 4], [BOX]]),
                "boxes_mask": tensor([[False], [True]]),
                "labels": tensor([[-100], [7]]),
            },
        )
        for name, empty in {"[]": [], "(0, 4)": ones(0, 4)}.items()
    },
    "ragged inside": ([{"a": [A, B]}, {"a": [B]}], {"a": ROWS, "a_mask": ROWS > 0}),
    "lists of strings": ([(["a"], 0), (["b"], 1)], ([["a"], ["b"]], Y)),
    "strings, or none": ([([], 0), (["b"], 1)], ([[], ["b"]], Y)),
    "paths": ([(Path("a"), 0), (Path("b"), 1)], ([Path("a"), Path("b")], Y)),
    "lists of dicts": ([{"chat": CHAT}] * 2, {"chat": [CHAT, CHAT]}),
    "bare lists of dicts": ([CHAT, CHAT], [CHAT, CHAT]),
    "word ids": ([{"w": [None, 0]}, {"w": [None]}], {"w": [[None, 0], [None]]}),
    "no labels": ([(A, None), (B, None)], (IDS, MASK, [None, None])),
    "timestamps": (
        [([1700000000.5], 0), ([2.0], 1)],
        (tensor([[1700000000.5], [2.0]], dtype=torch.float64), Y),
    ),
    "timestamps, ragged inside": (
        [{"t": [[1700000000.5], []]}] * 2,
        {
            "t": tensor([[[1700000000.5], [0]]] * 2, dtype=torch.float64),
            "t_mask": tensor([[[True], [False]]] * 2),
        },
    ),
    "[] among numbers": ([{"a": [1, []] * 20}] * 2, {"a": [[1, []] * 20] * 2}),
    "channels last": (
        [{"image": ones(2, 1, 3)}, {"image": ones(1, 2, 3)}],
        {
            "image": TALL_WIDE[..., None].expand(2, 2, 2, 3).float(),
            "image_mask": TALL_WIDE.bool(),
        },
    ),
    "a huge int": ([(2**70, 0), (2**71, 1)], ([2**70, 2**71], Y)),
    "an Enum key": ([{Key.IDS: A}] * 2, {Key.IDS: tensor([A, A])}),
    "a StrEnum key": (
        [{TextKey.IDS: A}, {TextKey.IDS: B}],
        {"ids": IDS, "ids_mask": MASK},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_code_gives_the_right_batch(name):
    dataset, expected = CASES[name]
    report = check_dataset(dataset)
    assert not report.ok and not report and str(report).startswith("NEEDS A COLLATOR")
    assert plain(run(dataset, report)) == plain(expected)
    assert max(map(len, report.code.splitlines())) <= 88


@pytest.mark.parametrize(
    "dataset",
    [
        ones(3, 4),
        np.ones((3, 4)),
        ["a", "bc"],
        [(np.float64(0.5), 1), (np.float64(1.5), 0)],
        [("a", "b"), ("cd", "e")],
        TensorDataset(ones(3, 4)),
        [[ones(4), 0], [ones(4), 1]],
        [[ones(4), ones(2)]] * 2,
        [Pair(ones(1, 28, 28), True)] * 2,
        {0: {"a": {"b": np.ones(2)}, "text": "x"}},
    ],
)
def test_ok_means_that_the_default_collator_gives_the_same_batch(dataset):
    report = check_dataset(dataset)
    assert report.ok and report and str(report).startswith("OK")
    assert plain(run(dataset)) == plain(next(iter(DataLoader(dataset, 8))))


def test_what_only_the_default_collator_knows_is_not_ok():
    report = check_dataset([np.arange(3)[::-1]] * 2)
    assert not report.ok and "negative" in str(report)
    assert run([np.arange(3)[::-1]] * 2).tolist() == [[2, 1, 0]] * 2


def test_the_report_shows_fields_choices_and_the_mask():
    dataset = [{"mel": ones(80, n), "ids": A, "tags": [1] * n} for n in (5, 2)]
    text = words(check_dataset(dataset))
    for part in [
        "Read 2 of 2 samples.",
        "mel float32 tensor (80, 2 to 5) axis 1",
        "ids list of int (3,) no",
        "field 'ids' is a Python list. The default collator transposes",
        "field 'tags' has the lengths of field 'mel': one mask serves both.",
        "collate = PadCollator(axes={'mel': 1}, masks=['mel'])",
        "mel_mask = batch['mel_mask'] # a shape like (2, 5)",
    ]:
        assert part in text
    assert "for x, x_mask, y in loader:" in check_dataset([(A, 0), (B, 1)]).code


def test_the_first_line_says_what_ok_means():
    def first_line(dataset):
        return str(check_dataset(dataset)).partition("\n")[0]

    assert "no sample is odd, and .ok is False only because" in first_line([A, B])
    padded = [{"input_ids": ids, "attention_mask": ids > 0} for ids in IDS]
    assert first_line(padded).startswith("OK: the default collator can stack these")
    assert first_line(padded).endswith("33% of the cells are padding.")


def test_what_the_collator_refuses_is_shown():
    dataset = [{"input_ids": [A] * n} for n in (2, 3)]
    text = words(check_dataset(dataset))
    assert text.startswith("FAILED: the collator needs") and "choices=True" in text


@pytest.mark.parametrize(
    ("usual", "odd", "message"),
    [
        ((A, 0), None, "it is None"),
        ((A, 0), (None, 0), "field '0' is None"),
        ([ones(2), 0], [ones(2), None], "field '1' is None"),
        ((A, 0), (A, 0, 0), "has 3 fields, where others have 2"),
        ((A, 0), {"x": A}, "is dict"),
        ((A, 0), (A, "cat"), "field '1' is str, where others have int"),
        ((A, 0), (A, 0.5), "is float, where others have int"),
        ((A, 0), (A, []), "rank"),
        ((A, 0), ([3, None], 0), "list of None and int"),
        (ones(2), ones(2).double(), "is float64 tensor"),
        (ones(2, 4), ones(4), "rank): its shape is (4,)"),
        (ones(3, 8, 8), ones(8, 8), 'convert("RGB")'),
        (ones(8, 8, 3), ones(8, 8, 1), "channels"),
        (ones(3, 8, 8), ones(4, 8, 8), "channels"),
        (ones(2, 4), tensor([]), "x.reshape(-1, 4)"),
        (ones(2, 8000), ones(1, 9000), "mono"),
        (Image.new("RGB", (8, 8)), Image.new("L", (8, 8)), 'convert("RGB")'),
        ((3, 1, 4), (9,), "make it a list"),
        ({"a": A, "b": 0}, {"a": A}, "lacks ['b']"),
        ({"a": ones(2)}, {"a": ones(2), "b": 0}, "also has ['b']"),
    ],
)
@pytest.mark.parametrize("place", [0, 2])
def test_an_odd_sample_is_named_by_its_index(usual, odd, message, place):
    dataset = [usual] * 3
    dataset.insert(place, odd)
    report = check_dataset(dataset)
    assert not report.ok
    assert message in re.search(f"Odd: sample {place}: (.*?) Fix: .*", words(report))[0]
    assert str(report).startswith("FAILED")
    run([usual] * 3, report)


def test_none_is_refused_and_the_advice_removes_it():
    names = {"dataset": [(A, 0), None, (B, 1)], "torch": torch}
    report = check_dataset(names["dataset"])
    with pytest.raises(TypeError, match="sample 1 is None"):
        report.collator(names["dataset"])
    for line in re.findall(r"^    ((?:good|dataset) = .*)", str(report), re.M):
        exec(line, names)
    assert "Odd" not in str(check_dataset(names["dataset"]))
    assert len(names["dataset"]) == 2


@pytest.mark.parametrize(
    "row", [ones(2).bfloat16(), ones(2, requires_grad=True), ones(()).bfloat16()]
)
def test_lists_of_tensors_that_numpy_cannot_hold(row):
    values, mask, _ = run([([row, row], 0), ([], 1)])
    assert plain(values) == plain(
        torch.stack([row.expand(2, *row.shape) * n for n in (1, 0)])
    )
    assert values.requires_grad == row.requires_grad
    assert mask.tolist() == [[True, True], [False, False]]
    unread = check_dataset([([row, row], 0), ([row], 1)]).collator(
        [([], 0), ([row], 1)]
    )
    assert unread[1].tolist() == [[False], [True]]


def test_a_nan_does_not_hide_a_timestamp():
    dataset = [{"t": [float("nan"), 1700000000.5]}] * 2
    batch = check_dataset(dataset).collator(dataset)
    assert batch["t"][0, 1].item() == 1700000000.5


def test_an_unread_array_may_be_flipped():
    collator = check_dataset([np.array(A), np.array(B)]).collator
    assert plain(collator([np.array(A[::-1])[::-1], np.array(B)])) == plain((IDS, MASK))


def test_the_advice_for_pandas_works():
    table = pd.DataFrame({"age": [30, 40], "city": ["a", "b"]}, index=[7, 9])
    assert ".reset_index(drop=True)" in words(check_dataset(table["age"]))
    assert run(table["age"].reset_index(drop=True)).tolist() == [30, 40]
    batch = run(Lazy(2, lambda i: table.iloc[i].to_dict()))
    assert plain(batch) == plain({"age": tensor([30, 40]), "city": ["a", "b"]})


def test_a_small_part_is_read_and_its_rare_shape_is_named():
    dataset = ConcatDataset([ones(777, 5), ones(1, 6), ones(999, 5), ones(0, 5)])
    text = words(check_dataset(dataset, max_samples=30))
    assert "Read 30 of" in text
    assert "nearly always has the shape (5,), but sample 777 has (6,)" in text
    assert "nearly always" not in words(check_dataset([A, B, A]))


def test_a_sample_that_raises(tmp_path):
    report = check_dataset(Lazy(10**6, lambda i: ones(2) * (1 / (999_999 - i))))
    assert not report.ok
    assert "sample 999999: reading it raises ZeroDivisionError" in words(report)
    assert "sample 0: reading it raises" in words(
        check_dataset(Lazy(2, {}.__getitem__))
    )
    stream = Stream(lambda: (1 / n for n in (2, 1, 0)))
    assert "sample 2: reading it raises Zero" in words(check_dataset(stream))
    Image.effect_noise((64, 64), 50).save(path := tmp_path / "cut.png")
    path.write_bytes(path.read_bytes()[:999])
    with Image.open(path) as image:
        assert "raises OSError" in words(check_dataset([image]))


def test_reading_is_bounded_spread_and_repeatable():
    dataset = Lazy(10**6, lambda i: ones(1 + i % 2))  # even steps would miss this
    report = check_dataset(dataset)
    first, dataset.asked = dataset.asked, []
    assert not report.ok and "Read 500 of 1,000,000 samples" in str(report)
    assert Counter(i // 100_000 for i in first) == dict.fromkeys(range(10), 50)
    assert str(check_dataset(dataset)) == str(report) and dataset.asked == first


def test_streams():
    endless = Stream(lambda: itertools.cycle([A, B]))
    report = check_dataset(endless, max_samples=9)
    assert "the first 9 samples" in words(report) and "used up" not in words(report)
    assert plain(run(endless, report)[0][:2]) == plain(IDS)
    assert plain(run({"a": A, "b": B}.values())) == plain((IDS, MASK))

    hidden, held = iter([A, B]), Stream(lambda: held.samples)
    held.samples = itertools.cycle([A])
    assert "used up" in words(check_dataset(Stream(lambda: hidden), max_samples=9))
    for one_shot in [(x for x in [A, B]), held]:
        with pytest.raises(TypeError, match="would use up its first samples"):
            check_dataset(one_shot)


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        (DataLoader([A]), r"check_dataset\(loader.dataset\)"),
        ([], "empty"),
        (Stream(list), "empty"),
        ({"train": [A]}, r"dataset\['train'\]"),
        ("train.csv", "not a data set"),
        (None, "not a data set"),
        (Lazy, "instance"),
    ],
)
def test_what_is_not_a_data_set(dataset, message):
    with pytest.raises((TypeError, ValueError), match=message):
        check_dataset(dataset)


def test_the_code_loses_nothing_of_samples_that_were_not_read():
    names = {"dataset": [{"x": A}, {"x": B}]}
    exec(check_dataset(names["dataset"]).code, names)
    batch = names["collate"]([{"x": [0.5, 2.5], "weight": 2}])
    assert batch["x"].tolist() == [[0.5, 2.5]] and batch["weight"].tolist() == [2]


def test_any_key_gives_valid_code():
    keys = ["it's", 'a "b"', "'\"", "a\\", "a\nb", "a-b", "a b", "a.b", "2d", "", "é"]
    keys += [
        "class",
        "torch",
        "s",
        "len",
        "samples",
        "batch",
        "ﬁ",
        "fi",
        "x²",
        "k" * 99,
    ]
    keys += ["lengths", "__debug__", 0, -1, (1, "a"), None, b"b", np.str_("np")]
    dataset = [{k: [i] * (n * i + 1) for i, k in enumerate(keys)} for n in (0, 1)]
    batch = run(dataset)
    assert [batch[key][1].tolist() for key in keys] == list(dataset[1].values())


SHAPES = st.lists(st.tuples(st.booleans(), st.integers(5, 7)), max_size=3)


@settings(max_examples=25)
@given(st.lists(SHAPES, min_size=1, max_size=3), st.randoms(use_true_random=True))
def test_values_agree_with_pad_collator(fields, rng):
    def make(shape):
        return torch.rand([rng.randint(5, 9) if varies else n for varies, n in shape])

    dataset = [{f"f{i}": make(s) for i, s in enumerate(fields)} for _ in range(3)]
    batch = run(dataset)
    for key in dataset[0]:
        column = [sample[key] for sample in dataset]
        axes = tuple(range(column[0].ndim)) or None
        assert torch.equal(batch[key], PadCollator(axes=axes)(column))


def test_hugging_face(bert):
    from datasets import Dataset
    from transformers import DataCollatorWithPadding

    texts = ["a long sentence here", "hi"]
    encoded = [bert(text) for text in texts]
    table = Dataset.from_list([dict(sample) for sample in encoded])
    expected = plain(DataCollatorWithPadding(bert)(encoded))
    with_batch_axis = [bert(text, return_tensors="pt") for text in texts]
    formats = [table, table.with_format("numpy"), table.to_iterable_dataset()]
    for dataset in [encoded, with_batch_axis, *formats]:
        assert plain(run(dataset)) == expected
    with pytest.raises(TypeError, match="to_dict"):
        check_dataset(table.to_pandas())


def test_a_model_takes_the_batch_with_a_new_mask(classifier):
    dataset = [{"input_ids": ids, "labels": 0} for ids in (A, B)]
    alone = classifier(tensor([B])).logits
    torch.testing.assert_close(classifier(**run(dataset)).logits[1:], alone)


def test_the_collator_works_in_a_worker():
    dataset = [(A, 0), (B, 1)]
    loader = DataLoader(
        dataset, 2, collate_fn=check_dataset(dataset).collator, num_workers=1
    )
    assert plain(list(loader)) == plain([(IDS, MASK, Y)])


def tagged(count=200):
    lengths = [3 + i % 9 for i in range(count)]
    return [{"ids": [5] * n, "mask": [1] * n, "tags": [2] * n} for n in lengths]


@pytest.mark.parametrize("count", [8, 200])
def test_a_sample_whose_tags_do_not_fit_its_tokens(count):
    dataset = tagged(count)
    assert str(check_dataset(dataset)).startswith("NEEDS A COLLATOR")
    dataset[7]["tags"].pop()
    text = words(check_dataset(dataset))
    assert text.startswith("FAILED") and text.count("Odd:") == 1
    assert "sample 7: field 'tags' has length 9, but field 'ids' has 10." in text
    run(dataset)
    del dataset[7]
    assert "Odd" not in str(check_dataset(dataset))


@pytest.mark.parametrize("limit", [6, 8, 99])
def test_sources_and_targets_may_differ_in_length(limit):
    lengths = np.random.default_rng(0).integers(5, 40, (300, 2)).clip(max=limit)
    assert "Odd" not in str(check_dataset([(ones(a), ones(b)) for a, b in lengths]))


def test_a_bucket_stream_is_refused_and_the_advice_works():
    stream = BucketStream([A, B], len, batch_size=2)
    with pytest.raises(TypeError, match="gives batches. Pass the samples"):
        check_dataset(stream)
    collate = check_dataset([A, B]).collator
    ((ids, mask),) = DataLoader(stream, batch_size=None, collate_fn=collate)
    assert sorted(ids.tolist()) == IDS.tolist() and mask.sum() == 4
