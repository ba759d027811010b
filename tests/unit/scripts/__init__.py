"""Small training scripts, right and silently wrong, each with the truth about it.

`SCRIPTS[name]()` returns `(loader, model, loss_of)`. `loss_of` is None where the loss
is `model(**batch).loss`. See `script` for the truth that each one carries.
"""

from . import attention, hugging_face, recurrent, signals  # noqa: F401
from .common import SCRIPTS

__all__ = ["SCRIPTS"]
