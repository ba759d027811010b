"""The landing page's recipes run alone, and give the right batch."""

import subprocess
import sys

import pytest
import torch

from padwise import pad
from padwise.teaching.figures._sample_picker import RECIPES

T, F = True, False
IDS = [[3, 1, 4], [9, 2, 0]]
MASK = [[T, T, T], [T, T, F]]
ONES = [[1, 1, 1], [1, 1, 0]]


def padded(*shapes, axes):
    values, mask, _ = pad([torch.ones(shape) for shape in shapes], axes=axes)
    return values.tolist(), mask.tolist()


DIGITS = [[3, 1, 4, 1, 5], [9, 2, 0, 0, 0]], [[T, T, T, T, T], [T, T, F, F, F]]
IMAGES = padded((3, 48, 64), (3, 60, 40), axes=(1, 2))
TOKENIZED = {"attention_mask": ONES, "input_ids": IDS, "labels": [0, 1]}
BATCHES = {
    "A sequence and a label": [*DIGITS, [0, 1]],
    "A sequence alone": [*DIGITS],
    "A dict, as from a tokenizer": TOKENIZED,
    "A label for each token": [IDS, MASK, [[0, 2, 0], [1, 0, -100]]],
    "A source and a target": [
        IDS,
        MASK,
        [[7, 2, -100, -100], [6, 8, 5, 2]],
        [[T, T, F, F], [T, T, T, T]],
    ],
    "Ids of shape (1, length)": TOKENIZED,
    "Time first: (time, features)": [*padded((50, 13), (20, 13), axes=0), [0, 1]],
    "Time last: (80, time)": [*padded((80, 50), (80, 20), axes=1), [0, 1]],
    "Images of different sizes": [*IMAGES, [0, 1]],
    "An image and its boxes": [
        *IMAGES,
        [{"boxes": [[1.0] * 4] * 2, "labels": [5, 7]}, {"boxes": [], "labels": []}],
    ],
    "Ids and their words": {
        "ids": IDS,
        "ids_mask": MASK,
        "words": [["we", "the", "people"], ["thank", "you"]],
    },
}


def run(kind):
    names = {}
    exec(RECIPES[kind]["code"], names)
    return names


def plain(batch):
    if isinstance(batch, dict):
        return {key: plain(batch[key]) for key in sorted(batch)}
    if isinstance(batch, list | tuple):
        return [plain(part) for part in batch]
    return batch.tolist() if isinstance(batch, torch.Tensor) else batch


@pytest.mark.parametrize("kind", RECIPES)
def test_it_runs_alone_and_gives_the_right_batch(kind):
    recipe, names = RECIPES[kind], run(kind)
    (batch,) = names["loader"]
    same = repr(plain(batch)) == repr(BATCHES[kind])  # repr tells 1 from 1.0 and True
    assert same, batch
    assert plain(eval(recipe["sample"], names)) == plain(names["dataset"][0])
    assert "padwise" not in recipe["code"] and len(recipe["notes"]) in (1, 2)


@pytest.mark.parametrize(
    ("kind", "sample_of", "field"),
    [
        ("A sequence and a label", lambda x: (x, 0), 0),
        ("A sequence and a label", lambda x: ([1], x[0]), 2),
        ("A sequence alone", lambda x: x, 0),
        ("A dict, as from a tokenizer", lambda x: {"labels": x}, "labels"),
        ("A label for each token", lambda x: (x, x), 2),
        ("A source and a target", lambda x: (x, [1]), 0),
        ("Time first: (time, features)", lambda x: ([[n] for n in x], 0), 0),
        ("Time last: (80, time)", lambda x: ([x], 0), 0),
        ("Images of different sizes", lambda x: (torch.tensor([[x]]), 0), 0),
    ],
)
def test_a_float_after_a_sample_of_ints_is_not_cut(kind, sample_of, field):
    batch = run(kind)["collate"]([sample_of([1, 2]), sample_of([2.5])])
    assert batch[field][1].flatten()[0] == 2.5


@pytest.mark.parametrize(
    ("kind", "shape"),
    [("A dict, as from a tokenizer", [-1]), ("Ids of shape (1, length)", [1, -1])],
)
def test_each_key_of_a_dict_gets_its_own_pad_value_or_is_refused(kind, shape):
    collate = run(kind)["collate"]
    keys = "input_ids", "attention_mask", "token_type_ids", "labels"
    long, short = ({k: torch.ones(n).long().view(shape) for k in keys} for n in (2, 1))
    batch = collate([{**long, "weight": 1}, {**short, "weight": 0.5}])
    assert batch.pop("weight").tolist() == [1, 0.5]
    assert [batch[key][1].tolist() for key in keys] == [[1, 0]] * 3 + [[1, -100]]
    with pytest.raises(KeyError, match="tags"):
        collate([{**long, "tags": [1, 2]}, {**short, "tags": [1]}])
    with pytest.raises(KeyError, match="weight"):
        collate([long, {**short, "weight": 0.5}])


def test_other_keys_beside_the_words_are_kept():
    batch = run("Ids and their words")["collate"]([{"ids": [1], "name": "a"}])
    assert batch["name"] == ["a"]


def test_a_token_without_a_label_is_refused():
    with pytest.raises(AssertionError, match="one label per token"):
        run("A label for each token")["collate"]([([1, 2], [0, 1]), ([1, 2], [0])])


def test_ruff_passes(root, tmp_path):
    for number, recipe in enumerate(RECIPES.values()):
        (tmp_path / f"recipe_{number}.py").write_text(recipe["code"], "utf-8")
    options = ["--no-cache", "--config", root / "pyproject.toml", tmp_path]
    for command in (["check", "--ignore", "ANN"], ["format", "--diff"]):
        subprocess.run([sys.executable, "-m", "ruff", *command, *options], check=True)
