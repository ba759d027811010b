"""The table of book/models.md is what its command writes, and its cells can fail."""

import model_cells
import model_table
import pytest
import torch
from tiny_models import NAMES, WINDOW, samples, tiny_config, tiny_model

import padwise

TEXT = model_table.PAGE.read_text("utf-8")
ROWS = model_table.read_rows(TEXT)
DOZEN = """
bart bloom gemma3_text gpt2 lfm2 llama mamba2 mistral musicgen opt qwen3_5_text roberta
"""


@pytest.mark.parametrize("name", DOZEN.split())
def test_a_row_is_what_the_model_does(name):
    assert model_table.row(name) == ROWS[name], "run `make models`"


def test_the_page_has_every_architecture_of_this_transformers():
    assert sorted(ROWS) == NAMES
    assert model_table.with_rows(TEXT, ROWS) == TEXT


def test_pack_collator_accepts_no_model_that_it_gets_wrong():
    packing = [cells[-1] for cells in ROWS.values() if len(cells) > 1]
    assert {cell.partition(":")[0] for cell in packing} == {"OK", "**refused**"}


def test_a_mask_that_overrides_the_sliding_window_is_seen():
    assert tiny_config("mistral").sliding_window == WINDOW < min(map(len, samples()))
    batch = padwise.PackCollator(block_mask=True)(samples())
    cell = model_cells.judge(tiny_model("mistral"), batch, batch["input_ids"] > 0)
    assert cell == "**differs** before `model.layers.0.self_attn.o_proj`"


def test_a_model_that_cannot_show_a_leak_is_not_called_right():
    model = tiny_model("llama")
    for layer in model.model.layers:
        torch.nn.init.zeros_(layer.self_attn.o_proj.weight)
    assert model_cells.padded(model, "left") == "**could not tell**"


def test_check_fails_on_a_wrong_cell_and_one_column_is_made_again(
    tmp_path, monkeypatch
):
    page = tmp_path / "models.md"
    monkeypatch.setattr(model_table, "PAGE", page)
    page.write_text(model_table.with_rows(TEXT, ROWS | {"gpt2": ["OK"] * 4}), "utf-8")
    left = ["gpt2", "--column", "Left padding"]
    assert model_table.main([*left, "--check"]) == 1
    assert page.read_text("utf-8") != TEXT
    assert model_table.main(left) == 0
    assert page.read_text("utf-8") == TEXT
