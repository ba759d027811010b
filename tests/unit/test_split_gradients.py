"""Chapter 13's own recipes give the whole batch's gradients, in float64."""

import ast
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import lightning as L
import nbformat
import pytest
import torch
from ranks import on_two_ranks
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader

from padwise import PadCollator, masked_mean, split_batch, token_loss

CHAPTER = Path(__file__).parents[2] / "book" / "13-split-the-batch.ipynb"
LENGTHS = [[30, 2, 14, 3, 29, 13, 2], [6, 5, 6, 6]]  # a batch for each of two ranks
LOSSES = ["per_sample", "per_token"]


def recipes():
    """The functions and classes that the chapter defines. Its other code is not run."""
    names = {"L": L, "torch": torch, "split_batch": split_batch}
    names["token_loss"] = token_loss
    for cell in nbformat.read(CHAPTER, as_version=4).cells:
        if cell.cell_type == "code":
            for node in ast.parse(cell.source).body:
                if isinstance(node, ast.FunctionDef | ast.ClassDef):
                    exec(ast.unparse(node), names)
    return SimpleNamespace(**names)


class Model(torch.nn.Module):
    """It classifies a sample or predicts its next tokens, as the labels ask."""

    def __init__(self, batch_norm=False):
        super().__init__()
        torch.manual_seed(0)
        self.embed = torch.nn.Embedding(9, 9)
        self.norm = torch.nn.BatchNorm1d(9) if batch_norm else torch.nn.LayerNorm(9)
        self.double()

    def forward(self, input_ids, attention_mask, labels=None):
        vectors = self.embed(input_ids).cumsum(1).tanh()
        if labels is None:
            return SimpleNamespace(logits=self.norm(vectors))
        logits = self.norm(masked_mean(vectors, attention_mask))
        return SimpleNamespace(loss=cross_entropy(logits, labels))


def samples_for(loss, rank=0):
    samples = []
    for i, length in enumerate(LENGTHS[rank]):
        ids = [(i + j * j) % 9 for j in range(length)]
        answer = [-100] * 3 + ids[3:] if length > 3 else [-100] * length
        labels = i % 3 if loss == "per_sample" else answer
        samples.append({"input_ids": ids, "labels": labels})
    return samples


def collate(samples):
    return PadCollator(masks=["input_ids"])(samples)


def split(samples):
    return recipes().collate_parts(samples, collate, part_cost=4)


def whole_gradients(loss, rank=0, batch_norm=False):
    model, batch = Model(batch_norm), collate(samples_for(loss, rank))
    if loss == "per_sample":
        model(**batch).loss.backward()
    else:
        logits = model(batch["input_ids"], batch["attention_mask"]).logits
        cross_entropy(logits[:, :-1].transpose(1, 2), batch["labels"][:, 1:]).backward()
    return torch.cat([weight.grad.flatten() for weight in model.parameters()])


def step_taken(model):
    """After one step of SGD with a learning rate of 1, this is the gradient."""
    pairs = zip(Model().parameters(), model.parameters(), strict=True)
    return torch.cat([(old - new).detach().flatten() for old, new in pairs])


def in_a_loop(loss, rank=0, ranks=1, batch_norm=False):
    chapter, model = recipes(), Model(batch_norm)
    step = chapter.train_step
    if ranks > 1:
        model = torch.nn.parallel.DistributedDataParallel(model)
        step = chapter.train_step_on_ranks
    optimizer = torch.optim.SGD(model.parameters(), lr=1.0)
    step(model, optimizer, split(samples_for(loss, rank)), getattr(chapter, loss))
    return step_taken(model)


def in_lightning(loss, rank=0, ranks=1):
    chapter = recipes()
    module = chapter.SplitModule(Model(), getattr(chapter, loss))
    trainer = L.Trainer(
        max_epochs=1,
        accelerator="cpu",
        devices=ranks,
        strategy="ddp" if ranks > 1 else "auto",
        use_distributed_sampler=False,
        barebones=True,
    )
    trainer.fit(module, DataLoader(samples_for(loss, rank), 99, collate_fn=split))
    return step_taken(module)


assert_equal = partial(torch.testing.assert_close, rtol=0, atol=1e-12)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("train", [in_a_loop, in_lightning])
def test_the_parts_give_the_whole_batchs_gradients(train, loss):
    assert_equal(train(loss), whole_gradients(loss))


def test_batch_norm_gives_other_gradients():
    whole = whole_gradients("per_sample", batch_norm=True)
    parts = in_a_loop("per_sample", batch_norm=True)
    assert (parts - whole).norm() > 0.1 * whole.norm()


def steps_on_this_rank():
    torch.distributed.init_process_group("gloo")
    rank = torch.distributed.get_rank()
    trains = in_a_loop, in_lightning
    return [(loss, train(loss, rank, 2)) for train in trains for loss in LOSSES]


def test_two_ranks_with_different_numbers_of_parts():
    assert [len(split(samples_for("per_token", rank))) for rank in (0, 1)] == [3, 1]
    first, second = on_two_ranks(steps_on_this_rank)
    for loss, step in first + second:
        assert_equal(step, (whole_gradients(loss, 0) + whole_gradients(loss, 1)) / 2)
