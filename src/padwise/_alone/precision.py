"""Run a function with less rounding, without changing its model."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import torch
from torch import backends

CASTS = (torch.Tensor.float, torch.Tensor.half, torch.Tensor.bfloat16)
LOOK_UPS = ("__get__", "__getitem__", "size", "dim", "embedding")
WRITES = ("__setitem__", "__iadd__", "__isub__", "__imul__", "__itruediv__")


class CoarsestFloat(torch.overrides.TorchFunctionMode):
    """Notes the least precise dtype that any call gives, as the result may hide it."""

    dtype, eps = torch.float64, torch.finfo(torch.float64).eps

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        is_float = torch.is_tensor(result) and result.is_floating_point()
        if is_float and torch.finfo(result.dtype).eps > self.eps:
            self.dtype, self.eps = result.dtype, torch.finfo(result.dtype).eps
        return result


class Promote(torch.overrides.TorchFunctionMode):
    """Gives each call precise copies of its arguments. The weights do not change."""

    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__()
        self.dtype = dtype

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs, name = kwargs or {}, getattr(func, "__name__", "")
        if func in CASTS:
            return args[0].to(self.dtype)
        if name in LOOK_UPS:  # spare a copy of a whole table
            return self.promote(func(*args, **kwargs))

        promoted = self.promote(args)
        in_place = name in WRITES or (name.endswith("_") and not name.endswith("__"))
        if in_place and promoted[0] is not args[0]:
            raise RuntimeError(f"{name} would write to a copy of the tensor.")
        kwargs = {key: self.promote(item) for key, item in kwargs.items()}
        return self.promote(func(*promoted, **kwargs))

    def promote(self, item: Any) -> Any:
        if isinstance(item, torch.Tensor):
            return item.to(self.promote(item.dtype))
        if isinstance(item, torch.dtype) and item.is_floating_point:
            return self.dtype
        if type(item) in (list, tuple):
            return type(item)(self.promote(part) for part in item)
        return item


@contextmanager
def without_tf32() -> Iterator[None]:
    """A GPU may multiply float32 as TF32, which rounds as much as float16 does."""
    newer: list[Any] = []
    if hasattr(backends, "fp32_precision"):  # since PyTorch 2.9
        cudnn: Any = backends.cudnn
        mkldnn: Any = backends.mkldnn
        newer = [backends.cuda.matmul, cudnn.conv, cudnn.rnn, mkldnn.matmul]
    with ExitStack() as undo:
        for switch in newer:
            undo.callback(setattr, switch, "fp32_precision", switch.fp32_precision)
        # The older switches refuse to be read once a program has set the newer ones.
        with suppress(RuntimeError):
            matmul = torch.get_float32_matmul_precision()
            undo.callback(torch.set_float32_matmul_precision, matmul)
            torch.set_float32_matmul_precision("highest")
        with suppress(RuntimeError):
            allowed = backends.cudnn.allow_tf32
            undo.callback(setattr, backends.cudnn, "allow_tf32", allowed)
            backends.cudnn.allow_tf32 = False
        for switch in newer:
            switch.fp32_precision = "ieee"
        yield
