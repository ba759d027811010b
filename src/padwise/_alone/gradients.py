"""Take a loss's gradient, and keep only a short sketch of it.

A sketch is linear, so a weighted sum of gradients has that same sum of their sketches.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch.autograd.graph import GradientEdge

_WIDTH, _ROWS = 1021, 4  # a prime, so that it lines up with no layer's shape
_MOST_TERMS = 6
_SUMS = ("AddBackward", "SubBackward")
_SCALINGS = ("MulBackward", "DivBackward", "NegBackward")


def sketch(
    loss: Any, weights: Sequence[torch.Tensor], keep_graph: bool
) -> torch.Tensor:
    """`loss` is a tensor with one number, or one of its `terms`."""
    if isinstance(loss, GradientEdge):
        (about,) = loss.node._input_metadata
        one = torch.ones(about.shape, dtype=about.dtype, device=about.device)
    else:
        one = torch.ones_like(loss)
    gradients = torch.autograd.grad(
        [loss], weights, [one], retain_graph=keep_graph, allow_unused=True
    )
    total = torch.zeros(_ROWS, _WIDTH, dtype=torch.float64)
    for seed, gradient in enumerate(gradients):
        if gradient is not None:
            total += _fold(gradient.to_dense().flatten(), seed)
    return total.flatten()


def _fold(numbers: torch.Tensor, seed: int) -> torch.Tensor:
    """Cut the numbers into rows, and add those up with random factors."""
    whole, rest = divmod(len(numbers), _WIDTH)
    generator = torch.Generator().manual_seed(seed)
    factors = torch.randn(_ROWS, whole + 1, generator=generator).to(numbers.device)
    numbers = numbers.real.float()
    folded = factors[:, :whole] @ numbers[: whole * _WIDTH].view(whole, _WIDTH)
    folded[:, :rest] += factors[:, whole:] * numbers[whole * _WIDTH :]
    # Each layer starts at a place of its own, or the small ones would pile up.
    return folded.cpu().double().roll(seed * 97, dims=1)


def terms(loss: torch.Tensor) -> list[GradientEdge]:
    """The parts of a loss such as `a + 0.5 * b`, or [] if it is no short sum."""

    def split(node: Any) -> list[Any]:
        inputs = [child for child, _ in node.next_functions if child is not None]
        are_numbers = all(_gives_one_number(child) for child in inputs)
        scales = node.name().startswith(_SCALINGS) and len(inputs) == 1
        if are_numbers and (scales or node.name().startswith(_SUMS)):
            return [term for child in inputs for term in split(child)]
        return [node]

    try:
        found = split(loss.grad_fn)
    except RecursionError:  # a sum over very many steps
        return []
    return (
        [GradientEdge(node, 0) for node in found]
        if 1 < len(found) <= _MOST_TERMS
        else []
    )


def _gives_one_number(node: Any) -> bool:
    return [torch.Size(about.shape).numel() for about in node._input_metadata] == [1]
