"""Pickle a collator or a sampler as the call that builds it.

Such a pickle names no private module, so it still opens after a file has moved.
"""

import operator
import pkgutil
from dataclasses import dataclass
from functools import partial
from typing import Any


@dataclass(frozen=True)
class PublicName:
    """Stands for a name that `padwise` exports, and is unpickled as the real thing."""

    name: str

    def __call__(self, **arguments: Any) -> Any:
        return pkgutil.resolve_name(f"padwise:{self.name}")(**arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (f"padwise:{self.name}",)


class PickledAsCall:
    """A user's subclass may have attributes of its own, so it pickles as usual."""

    def _as_call(self) -> tuple[str, dict[str, Any], Any]:
        """The public name, its arguments, and a dict of attributes to set, or None."""
        raise NotImplementedError

    def __reduce_ex__(self, protocol: Any) -> Any:
        if not type(self).__module__.startswith("padwise."):
            return super().__reduce_ex__(protocol)
        name, arguments, attributes = self._as_call()
        return operator.call, (partial(PublicName(name), **arguments),), attributes
