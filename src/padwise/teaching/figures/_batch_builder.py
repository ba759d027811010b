"""Three samples, stacked or padded, with a slider for each length."""

import torch
from traitlets import Bool, Enum, Int, List

from padwise import pad
from padwise.teaching._drawing.draw import draw
from padwise.teaching._drawing.picture import Picture, block, cells, share
from padwise.teaching.figures._figure import Figure

_DIGITS = [[3, 1, 4, 1, 5, 9, 2, 6], [9, 2, 6, 5, 3, 5, 8, 9], [6, 0, 8, 2, 7, 1, 8, 3]]


class BatchBuilder(Figure):
    """Three samples whose lengths you change, stacked or padded."""

    _script = "_batch_builder"
    samples = List(default_value=_DIGITS, read_only=True).tag(sync=True)
    lengths = List(Int(min=1, max=8), [5, 2, 3], minlen=3, maxlen=3).tag(sync=True)
    padding = Enum(["none", "longest", "fixed", "multiple"], "longest").tag(sync=True)
    side = Enum(["right", "left"], "right").tag(sync=True)
    length = Int(8, min=1, max=12).tag(sync=True)
    multiple_of = Int(4, min=1, max=8).tag(sync=True)
    menus = Bool(True).tag(sync=True)  # whether the reader can choose the padding

    def _static_picture(self) -> Picture:
        rows = [row[:n] for row, n in zip(self.samples, self.lengths, strict=True)]
        try:
            if self.padding == "none":
                torch.stack([torch.tensor(row) for row in rows])
            batch = pad(
                rows,
                side="left" if self.side == "left" else "right",
                length=self.length if self.padding == "fixed" else None,
                multiple_of=self.multiple_of if self.padding == "multiple" else None,
            )
        except (RuntimeError, ValueError) as error:
            return block(f"{type(error).__name__}: {error}", "pw-bad")
        mask = [[(str(int(real)), real) for real in row] for row in batch.mask.tolist()]
        note = (
            f"{share(int(batch.mask.sum()), batch.mask.numel())}. "
            "Hatched cells are padding, and their mask is 0."
        )
        grids = draw(batch, title="batch", caption="") + cells(mask, "mask")
        return grids + block(note, "pw-note")
