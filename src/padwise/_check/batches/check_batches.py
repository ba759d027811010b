"""Check a training script through its own loader, model and loss."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils.data import DataLoader

from padwise._alone.compare import CouldNotTell
from padwise._alone.state import random_numbers_kept
from padwise._alone.tensors import tensors_in, with_leaves
from padwise._check.batches import in_batches
from padwise._check.batches.reading import read_groups
from padwise._check.batches.report import BatchReport, Finding
from padwise._check.batches.with_model import ModelCheck


def check_batches(
    loader: DataLoader[Any],
    model: torch.nn.Module | None = None,
    loss_of: Callable[[Any], Any] | None = None,
) -> BatchReport:
    """Find the padding faults of a training script that raises no error.

    Args:
        loader: A ``DataLoader``, such as ``trainer.get_train_dataloader()``.
        model: The model that you train. Without it, only the batches are checked.
        loss_of: A function that takes a batch and returns its loss, with no
            ``backward``. By default, ``model(**batch).loss``.

    Returns:
        A report to print or assert. It starts with ``OK``, ``FAILED`` or ``COULD NOT
        TELL``, and each fault points to its fix in the error index. ``ok`` is True only
        for the first, and ``could_not_tell`` only for the last.

    >>> from torch.utils.data import DataLoader
    >>> from padwise import PadCollator, check_batches
    >>> samples = [{"ids": [5, 6, 7], "labels": [1, 2, 1]}, {"ids": [8], "labels": [2]}]
    >>> print(check_batches(DataLoader(samples, 2, collate_fn=PadCollator())).ok)
    True
    >>> zeros = PadCollator(value={"labels": 0})  # a fault: the pads get a real label
    >>> print(check_batches(DataLoader(samples, 2, collate_fn=zeros)).ok)
    False

    Add ``print(check_batches(loader, model, loss_of))`` before the training loop.

    It reads about 500 samples, from all over an epoch or from the start of a stream. It
    looks for labels on pads, samples with no label, and an end token that is never a
    label. It also notes the share of real cells, what would raise it, and samples that
    were padded or cut before.

    With a model, it runs four samples in one batch and each of them alone. The batch's
    gradient must be a weighted sum of theirs. If it is not, the report names the first
    layer in which a sample's result differs, or else the loss. If it is, the weights
    show what the loss is a mean of. A fault that is the same alone and in a batch, such
    as a wrong label, does not show. Nor does a loss mask that ``Trainer`` has removed
    from a table of ``datasets``, before the loader was made.

    A sample that is padded even alone is first cut to its real part. That goes by its
    mask or length, or else by one value that repeats at its end. See that the report's
    share of real cells is what you expect.

    It turns dropout off while it runs, and reports a batch norm that is in training
    mode. The model, its gradients, the loader's order and the random state stay as they
    were. So a stream that reads from a generator is refused.
    """
    _check_arguments(loader, model, loss_of)
    with random_numbers_kept():
        groups = read_groups(loader)
        if not groups:
            raise ValueError(
                "the loader gives no batch. Check its data set and drop_last."
            )
        if not (len(groups[0]) and tensors_in(groups[0].batch)):
            text = (
                "A batch holds no tensor. Tokenize and pad in the loader's collate_fn."
            )
            return BatchReport((Finding("doubt", text),), "")
        try:
            seen = in_batches.see(groups)
        except CouldNotTell as reason:
            return BatchReport((Finding("doubt", str(reason)),), "")

        on_pads = list(in_batches.labels_on_pads(seen))
        in_model: list[Finding] = []
        passed = (
            f"no fault in {len(seen.alone):,} samples. To check the model too, pass it."
        )
        if model is not None:
            in_a_loop = _as_in_a_loop(loader, model, loss_of)
            trial = ModelCheck(seen, model, in_a_loop, is_own_loss=loss_of is not None)
            in_model = list(trial.findings())
            passed = "the samples that were tried train in a batch as they do alone."
            # The comparison has shown what the loss does with the pads.
            on_pads = [x for x in on_pads if x.kind == "fault" and not trial.agrees]
            if on_pads:  # they explain a fault in the loss
                in_model = [x for x in in_model if x.entry != "padded-labels"]

    findings = (
        *on_pads,
        *in_batches.rows_out_of_order(seen),
        *in_batches.packed_samples(seen),
        *in_batches.rows_without_labels(seen),
        *in_batches.lost_loss_mask(seen, loader.collate_fn),
        *in_batches.end_token(seen, in_batches.end_ids_of(loader.collate_fn, model)),
        *in_model,
        *in_batches.cut_samples(seen),
        *in_batches.waste(seen),
    )
    return BatchReport(findings, passed)


def _check_arguments(loader: Any, model: Any, loss_of: Any) -> None:
    if not isinstance(loader, DataLoader):
        raise TypeError(
            f"loader is a {type(loader).__name__}. Pass the DataLoader that you train "
            "on, such as trainer.get_train_dataloader() or data.train_dataloader()."
        )
    if not isinstance(model, torch.nn.Module) and (model, loss_of) != (None, None):
        raise TypeError(
            f"model is a {type(model).__name__}. Pass the torch.nn.Module that you "
            "train. For several, pass torch.nn.ModuleList([...])."
        )


def _as_in_a_loop(
    loader: Any, model: torch.nn.Module, loss_of: Callable[[Any], Any] | None
) -> Callable[[Any], Any]:
    """Each call gets a copy of the batch, on the device where the loop would get it."""
    device = getattr(loader, "device", None)  # Accelerate's loaders move their batches
    if loss_of is None:
        device = next((weight.device for weight in model.parameters()), None)

    def moved(_: Any, leaf: Any) -> Any:
        return (
            leaf.to(device or leaf.device, copy=True) if torch.is_tensor(leaf) else leaf
        )

    def loss(batch: Any) -> Any:
        batch = with_leaves(batch, moved)
        if loss_of is not None:
            return loss_of(batch)
        output = model(**batch)
        return output["loss"] if type(output) is dict else output.loss

    return loss
