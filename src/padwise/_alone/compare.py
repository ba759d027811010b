"""Compare a batch's gradient with those of its samples, each run alone.

The batch's must be a weighted sum of theirs, whatever the collator, layout or loss,
unless padding or a neighbour leaks in. The weights show what the loss is a mean of.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.nn import functional

from padwise._alone.gradients import sketch, terms
from padwise._alone.layers import Point, Trace, first_difference
from padwise._alone.state import undisturbed

# Shares of the gradient that is left unexplained. Rounding stays below the first
# number, and only a leak goes above the second.
_IN_FLOAT32 = (3e-4, 3e-3)
_IN_FLOAT64 = (3e-4, 3e-4)  # some models keep a few steps in float32
_IN_HALF = (0.0, 0.15)  # here rounding can hide a leak, so nothing is proven
_DROPOUTS = (functional.dropout, functional.dropout1d, functional.dropout2d)


class CouldNotTell(Exception):
    """The comparison cannot be made. The message says why, and how to settle it."""


@dataclass(frozen=True)
class Comparison:
    unexplained: float  # the share of the batch's gradient that no weighted sum gives
    weights: torch.Tensor  # of the best such sum: a row for each term of the loss
    layer: Point | None  # where a result first differs, if the last layer's does
    is_half: bool
    limits: tuple[float, float]
    sizes_vary: bool  # whether the layers got inputs of other sizes for other samples
    batch: torch.Tensor  # the sketches of the gradients
    alone: torch.Tensor  # with a column for each sample

    @property
    def agrees(self) -> bool:
        return self.unexplained <= self.limits[0]

    @property
    def differs(self) -> bool:
        """If it neither agrees nor differs, rounding may be the cause."""
        return not self.unexplained <= self.limits[1]

    def unexplained_by(self, weights: Sequence[float]) -> float:
        """The share that is left if the samples have these weights."""
        total = self.alone @ torch.tensor(weights, dtype=torch.float64)
        return float((total - self.batch).norm() / self.batch.norm())


class _Run(NamedTuple):
    gradient: torch.Tensor
    by_term: list[torch.Tensor]
    trace: Trace


def compare(
    model: nn.Module, loss_of: Callable[[Any], Any], batch: Any, alone: Sequence[Any]
) -> Comparison:
    """`alone` has a batch for each sample. The model is left as it was.

    It runs in eval mode, which turns off dropout and batch norm's mixing of samples.
    """
    with _ready_for_gradients(model) as weights:

        def run(batch: Any, by_term: bool = False) -> _Run:
            trace = Trace()
            loss = _checked(trace.record(model, lambda: loss_of(batch)))
            parts = [sketch(x, weights, True) for x in terms(loss)] if by_term else []
            return _Run(sketch(loss, weights, keep_graph=False), parts, trace)

        whole = run(batch)
        _check_gradient(whole.gradient, len(alone))
        runs = [run(sample) for sample in alone]
        columns = torch.stack([own.gradient for own in runs], dim=1).nan_to_num(0, 0, 0)
        layer = first_difference(whole.trace, [own.trace for own in runs])
        best = _best_sum(columns, whole.gradient, len(alone))
        is_double = all(weight.dtype == torch.float64 for weight in weights)
        limits = _IN_FLOAT64 if is_double else _IN_FLOAT32
        result = Comparison(
            *best,
            layer,
            is_half=whole.trace.is_half,
            limits=_IN_HALF if whole.trace.is_half else limits,
            sizes_vary=len({own.trace.cells for own in runs}) > 1,
            batch=whole.gradient,
            alone=columns,
        )

        again = run(batch).gradient
        noise = (again - whole.gradient).norm() / again.norm()
        if noise > max(_IN_FLOAT32[0], 0.1 * result.unexplained):
            raise CouldNotTell(
                "the same batch gives another loss each time, even in eval mode. Turn "
                "off noise and sampling in the model and the loss, and any state that "
                "one batch hands to the next."
            )
        if result.agrees:
            return result

        # In a sum of losses, each term may weight the samples in its own way.
        by_term = [_scaled_terms(run(sample, by_term=True)) for sample in alone]
        if layer is None and len(set(map(len, by_term))) == 1 and by_term[0]:
            parts = [x for term in zip(*by_term, strict=True) for x in term]
            best = _best_sum(
                torch.stack(parts, dim=1).nan_to_num(0, 0, 0), again, len(alone)
            )
            return replace(result, unexplained=best[0], weights=best[1])
        return result


def _scaled_terms(run: _Run) -> list[torch.Tensor]:
    """Each term's gradient, times the factor that the term has in the loss."""
    if not run.by_term:
        return []
    parts = torch.stack(run.by_term, dim=1).nan_to_num(0, 0, 0)
    _, factors = _best_sum(parts, run.gradient.nan_to_num(0, 0, 0), count=1)
    return list(parts.T * factors)


def _best_sum(
    columns: torch.Tensor, gradient: torch.Tensor, count: int
) -> tuple[float, torch.Tensor]:
    weights = torch.linalg.pinv(columns, rtol=1e-6) @ gradient
    left = (columns @ weights - gradient).norm() / gradient.norm()
    return float(left), weights.view(-1, count)


def _checked(loss: Any) -> torch.Tensor:
    if not (torch.is_tensor(loss) and loss.numel() == 1):
        shape = getattr(loss, "shape", None)
        what = (
            f"a {type(loss).__name__}" if shape is None else f"the shape {tuple(shape)}"
        )
        raise CouldNotTell(
            f"the loss is {'None' if loss is None else what}. Pass loss_of, a function "
            "that takes a batch and returns its loss as a tensor with one number."
        )
    if not loss.requires_grad:
        raise CouldNotTell(
            "the loss has no gradient. Return it without .item(), .detach() or "
            "torch.no_grad(), and pass the model that computes it."
        )
    return loss


def _check_gradient(gradient: torch.Tensor, samples: int) -> None:
    if not gradient.isfinite().all():
        raise CouldNotTell(
            "the batch's gradient is NaN or infinite. For the usual causes, run "
            "padwise.explain('My loss is NaN')."
        )
    # A few numbers are a weighted sum of any others.
    if gradient.count_nonzero() < 8 * samples:
        raise CouldNotTell(
            "too few of the model's weights get a gradient. Pass the model that the "
            "loss uses, and see that the loss is not 0."
        )


@contextmanager
def _ready_for_gradients(model: nn.Module) -> Iterator[list[torch.Tensor]]:
    """Yields the weights to take gradients for: those that train, or else all."""
    with ExitStack() as undo:
        undo.enter_context(undisturbed([model]))
        undo.enter_context(torch.inference_mode(False))
        undo.enter_context(torch.enable_grad())
        undo.enter_context(_NoDropout())
        # cuDNN's RNNs give no gradient in eval mode.
        undo.callback(
            setattr, torch.backends.cudnn, "enabled", torch.backends.cudnn.enabled
        )
        torch.backends.cudnn.enabled = False
        model.eval()
        weights: list[torch.Tensor] = [w for w in model.parameters() if w.requires_grad]
        if not weights:
            weights = [w for w in model.parameters() if w.is_floating_point()]
            for weight in weights:
                undo.callback(weight.requires_grad_, False)
                weight.requires_grad_()
        if not weights:
            raise CouldNotTell("the model has no weights. Pass the one that you train.")
        yield weights


class _NoDropout(torch.overrides.TorchFunctionMode):
    """Eval mode does not reach a call of ``F.dropout`` that is not told about it."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func in _DROPOUTS:
            return args[0]
        if func is functional.scaled_dot_product_attention and "dropout_p" in kwargs:
            kwargs = kwargs | {"dropout_p": 0.0}
        return func(*args, **kwargs)
