"""Run the code that the README and the cheat sheet show."""

import re

import pytest

from padwise.teaching import DECODER, ENCODER


def snippets(path):
    return "\n".join(re.findall(r"```python\n(.*?)```", path.read_text("utf-8"), re.S))


def test_the_readme(root):
    code = snippets(root / "README.md")
    assert "assert" in code
    exec(code, {})


@pytest.mark.parametrize(("name", "short"), [(DECODER, 1), (ENCODER, 3)])
def test_the_cheat_sheet(root, name, short, capsys):
    """`short` is the number of tokens in "Hi". "Hi there" has one more."""
    code = snippets(root / "book" / "cheat-sheet.md")
    assert DECODER in code
    got = {}
    exec(code.replace(DECODER, name, 1), got)  # the tokenizer, and not the model
    assert "ids_mask" in capsys.readouterr().out
    assert got["values"][got["mask"]].tolist() == sum(got["ids"], [])
    assert next(iter(got["loader"]))["ids_mask"].sum(1).tolist() == [5, 2]
    assert got["report"].ok and got["hide"].sum() == 5
    assert got["photos"].mask.sum((1, 2)).tolist() == [24, 10]
    assert got["parts"] == [[0], [2, 1]]
    assert sorted(len(batch["ids"]) for batch in got["bucketed"]) == [1, 2]
    assert max(map(len, got["windows"]["input_ids"])) == 512
    assert len(got["windows"]["input_ids"]) == 2
    assert got["tagged"]["labels"].tolist() == [[1] * short + [-100], [1] * (short + 1)]
    assert got["embed"].compute_mask(got["values"].numpy()).numpy().sum() == 10
    assert (got["labels"] == -100).sum(1).tolist() == [1, 0]
    assert got["prompts"]["attention_mask"][0].tolist() == [0] + [1] * short
    assert got["packed"]["position_ids"].tolist() == [[0, 1, 2, 3, 4, 0, 1, 0, 1, 2]]
    assert sum(len(batch["ids"]) for batch in got["module"].train_dataloader()) == 3
    assert [batch.shape for batch in got["batches"]] == [(3, 5)]
