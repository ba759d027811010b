"""Find the models that a function uses, and put back whatever running them changes."""

import inspect
import random
import sys
import threading
import warnings
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from padwise._alone.precision import without_tf32

# A container with more items than this holds data, not models.
MOST_ITEMS = 100
# A forward pass seldom writes to a parameter, and copies of all would double a large
# model's memory. So larger ones are copied only where PyTorch itself writes to them.
LARGEST_COPIED = 2**20


def models_named_by(item: Any, name: str, depth: int = 4) -> dict[nn.Module, str]:
    """The models that `item` is, holds or refers to, each with its variable's name."""
    if isinstance(item, nn.Module):
        return {item: name}
    parts: Any = ()
    if isinstance(item, partial):
        parts = [item.func, *item.args, *item.keywords.values()]
    elif inspect.ismethod(item):
        parts = [item.__self__]
    elif inspect.isfunction(item):
        names = inspect.getclosurevars(item)
        parts = {**names.globals, **names.nonlocals, 0: item.__defaults__}
    elif isinstance(item, dict | list | tuple):
        parts = item
    elif not inspect.ismodule(item) and not inspect.isclass(item):
        parts = getattr(item, "__dict__", ())
    found: dict[nn.Module, str] = {}
    if depth and len(parts) <= MOST_ITEMS:
        for key, part in parts.items() if isinstance(parts, dict) else enumerate(parts):
            own_name = key if isinstance(key, str) else name
            found |= models_named_by(part, own_name, depth - 1)
    return found


@contextmanager
def models_kept(named: list[nn.Module]) -> Iterator[set[nn.Module]]:
    """Undo changes to these models and to any other that is called. Yields all."""
    seen: set[nn.Module] = set()
    thread = threading.get_ident()  # another may be training a model of its own
    with ExitStack() as undo:

        def keep(model: nn.Module, inputs: Any = None) -> None:
            if model not in seen and threading.get_ident() == thread:
                for module in model.modules():
                    if module not in seen and _is_built(module):
                        seen.add(module)
                        undo.enter_context(_module_kept(module))

        for model in named:
            keep(model)
        # PyTorch calls this before any module runs, however fn holds it.
        with nn.modules.module.register_module_forward_pre_hook(keep):
            yield seen


def _is_built(module: nn.Module) -> bool:
    """Lazy layers, and those of Keras, make their weights in their first call."""
    is_lazy = any(map(nn.parameter.is_lazy, _tensors_of(module)))
    return not is_lazy and vars(module).get("built", True)


def _tensors_of(module: nn.Module) -> list[torch.Tensor]:
    plain = [item for item in vars(module).values() if isinstance(item, torch.Tensor)]
    return [*module.parameters(recurse=False), *module.buffers(recurse=False), *plain]


@contextmanager
def _module_kept(module: nn.Module) -> Iterator[None]:
    """Keep its attributes, such as `training`, and the contents of its tensors."""
    holders = [vars(module), *vars(module).values()]
    holders = [h for h in holders if type(h) in (dict, OrderedDict, list, set)]
    contents = [holder.copy() for holder in holders]
    renormalises = getattr(module, "max_norm", None) is not None  # nn.Embedding
    with ExitStack() as undo:
        for tensor in _tensors_of(module):
            is_large = tensor.numel() > LARGEST_COPIED
            is_weight = isinstance(tensor, nn.Parameter)
            if renormalises or not (is_large and is_weight):
                undo.enter_context(_values_kept(tensor))
            if is_weight:
                undo.callback(setattr, tensor, "grad", tensor.grad)
                tensor.grad = None
        try:
            yield
        finally:
            for holder, before in zip(holders, contents, strict=True):
                holder.clear()
                (holder.extend if type(holder) is list else holder.update)(before)


@contextmanager
def _values_kept(tensor: torch.Tensor) -> Iterator[None]:
    data = tensor.data  # writing through it spares a backward pass that is waiting
    is_plain = type(data) is torch.Tensor and data.layout == torch.strided
    if not is_plain or data.is_meta or data.is_nested:
        yield
        return
    before = data.clone()
    try:
        yield
    finally:
        with torch.inference_mode(data.is_inference()):
            if not torch.equal(data, before):
                data.copy_(before)
            if tensor.data_ptr() != data.data_ptr():
                tensor.data = data


@contextmanager
def random_numbers_kept() -> Iterator[None]:
    """The next random number is the one that it would have been without the check."""
    with ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        undo.callback(torch.set_rng_state, torch.get_rng_state())
        if torch.cuda.is_initialized():
            undo.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
        if torch.backends.mps.is_available():
            undo.callback(torch.mps.set_rng_state, torch.mps.get_rng_state())
        yield


@contextmanager
def without_compiling() -> Iterator[None]:
    """A compiled model would compile again for each shape, and trace the check too."""
    if "torch._dynamo" not in sys.modules:  # nothing is compiled, and it loads slowly
        yield
        return
    with torch.compiler.set_stance("force_eager"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*when there are global hooks on modules")
        yield


@contextmanager
def undisturbed(models: list[nn.Module]) -> Iterator[set[nn.Module]]:
    """For experiments that leave no trace, and round no more than the dtype does."""
    with (
        without_tf32(),
        without_compiling(),
        random_numbers_kept(),
        models_kept(models) as seen,
    ):
        yield seen
