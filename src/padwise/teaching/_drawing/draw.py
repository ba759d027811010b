"""Draw a batch as a grid: real cells filled, pad cells hatched."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from padwise import Padded
from padwise.teaching._drawing.picture import Picture, bars, cells, share

MAX_ROWS, MAX_COLUMNS, MAX_FEATURES, MAX_CHARACTERS = 32, 40, 4, 32


def draw(
    batch: Any,
    mask: Any = None,
    *,
    title: str = "",
    caption: str | None = None,
    tokenizer: Any = None,
    scale: int | None = None,
) -> Picture:
    """A picture of a batch, for a notebook.

    Args:
        batch: What `pad` returns; a mapping with ``input_ids``; a tensor or array; or
            a list of rows, which may be ragged and may hold strings.
        mask: True or 1 on real data, shaped like the batch's first two axes. `pad`'s
            result and a mapping's ``attention_mask`` bring their own.
        title: Shown above the grid.
        caption: Shown below it, in place of the count of real cells.
        tokenizer: Show ids as this tokenizer's tokens.
        scale: Draw each row as a bar, uncropped, on a picture this many cells wide.

    Returns:
        A picture. A notebook shows it as a grid, and ``print`` as text. ``a + b`` shows
        two side by side.

    >>> from padwise import pad
    >>> from padwise.teaching import draw
    >>> picture = draw(pad([[4, 5, 6], [7]]))
    >>> print(picture)
    4 5 6
    7 (0) (0)
    2 × 3, 4 of 6 cells real (67%)

    Only the first 32 rows and 40 columns are drawn, with a note that says so.
    """
    rows, mask = _unpack(batch, mask)
    sizes = [len(row) for row in rows]
    width = max(sizes, default=0)
    note = ""
    if mask is not None:
        if mask.ndim != 2 or len(mask) != len(rows) or set(sizes) - {mask.shape[1]}:
            raise ValueError(
                f"the mask has shape {mask.shape}, but the batch has {len(rows)} rows "
                f"of up to {width} cells. Pass a mask with one entry per cell."
            )
        note = f"{len(rows)} × {width}, {share(int(mask.sum()), mask.size)}"
    note = note if caption is None else caption

    shown = min(len(rows), MAX_ROWS), width if scale else min(width, MAX_COLUMNS)
    if shown != (len(rows), width):
        crop = f"Cropped to {shown[0]} × {shown[1]} from {len(rows):,} × {width:,}."
        note = f"{note}. {crop}" if note else crop
    reals = [
        np.ones(sizes[i], bool) if mask is None else mask[i] for i in range(shown[0])
    ]
    if scale:
        spans = [(int(r.argmax()) if r.size else 0, [int(r.sum())]) for r in reals]
        return bars(spans, width, max(scale, width), title, note)
    grid = [
        [(_label(rows[i][j], tokenizer), real[j]) for j in range(len(real[: shown[1]]))]
        for i, real in enumerate(reals)
    ]
    return cells(grid, title, note)


def _unpack(batch: Any, mask: Any) -> tuple[Any, np.ndarray | None]:
    if isinstance(batch, Padded):
        batch, mask = batch.values, batch.mask if mask is None else mask
    elif isinstance(batch, Mapping):
        if "input_ids" not in batch:
            raise ValueError(
                f"the batch has no field 'input_ids'. Draw one of {list(batch)}, such "
                "as draw(batch[field], mask)."
            )
        mask = batch.get("attention_mask") if mask is None else mask
        batch = batch["input_ids"]
    rows = _plain(batch)
    for i, row in enumerate(rows):
        if isinstance(row, str) or not (
            isinstance(row, list | tuple) or getattr(row, "ndim", 0) > 0
        ):
            raise TypeError(
                f"sample {i} is not a sequence. To draw one sample, pass [sample]."
            )
    return rows, None if mask is None else np.asarray(_plain(mask)).astype(bool)


def _plain(data: Any) -> Any:
    if isinstance(data, torch.Tensor):
        data = data.detach().cpu()
        return (data.float() if data.dtype == torch.bfloat16 else data).numpy()
    if hasattr(data, "to_list"):  # a ragged TensorFlow tensor
        return data.to_list()
    return data.numpy() if hasattr(data, "numpy") else data


def _label(cell: Any, tokenizer: Any) -> str:
    cell = _plain(cell)
    if isinstance(cell, list | tuple) or getattr(cell, "ndim", 0) > 0:
        parts = [_label(part, tokenizer) for part in cell[:MAX_FEATURES]]
        text = ", ".join(parts + ["…"] * (len(cell) > MAX_FEATURES))
    else:
        cell = cell.item() if hasattr(cell, "item") else cell
        if isinstance(cell, bool):
            text = str(int(cell))
        elif tokenizer is not None and isinstance(cell, int) and cell >= 0:
            text = str(tokenizer.convert_ids_to_tokens(cell))
        else:
            text = f"{cell:.3g}" if isinstance(cell, float) else str(cell)
    return text if len(text) <= MAX_CHARACTERS else text[: MAX_CHARACTERS - 1] + "…"
