"""Six texts are sorted by length, run in batches, and put back in their order."""

from padwise import BucketBatchSampler, pad
from padwise.teaching._drawing.picture import Cell, Picture, cells, outcome
from padwise.teaching.figures._scenes import Control, Scenes

_NAMES, _LENGTHS, _BATCH_SIZE = "ABCDEF", [2, 7, 1, 4, 6, 3], 2
_STEPS = ["Your order", "Sort", "Predict", "Restore"]


class SortPredictRestore(Scenes):
    """The sorted batches are those of `BucketBatchSampler`."""

    def __init__(self) -> None:
        steps = {f"{n}. {step}": step for n, step in enumerate(_STEPS, 1)}
        super().__init__("Sort, predict, restore", Control("Step", steps, start=2))

    def draw(self, step: str) -> list[Picture]:
        everyone = list(range(len(_NAMES)))
        if step == "Your order":
            batches = [everyone[i : i + _BATCH_SIZE] for i in everyone[::_BATCH_SIZE]]
        elif step == "Restore":
            batches = [[i] for i in everyone]  # the padding is gone
        else:
            sampler = BucketBatchSampler(
                _LENGTHS, batch_size=_BATCH_SIZE, shuffle=False
            )
            batches = list(sampler)

        rows: list[list[Cell]] = []
        pads = misplaced = 0
        for number, batch in enumerate(batches):
            masks = pad([range(_LENGTHS[i]) for i in batch]).mask.tolist()
            for i, mask in zip(batch, masks, strict=True):
                is_second = number % 2 and step != "Restore"
                row: list[Cell] = [(f"text {_NAMES[i]}", "head")]
                row += [
                    ("", real and ("other" if is_second else True)) for real in mask
                ]
                row += [("", "head")] * (max(_LENGTHS) - len(mask))
                if step in ("Predict", "Restore"):
                    is_in_place = i == len(rows)
                    misplaced += not is_in_place
                    row.append((f"→ results[{len(rows)}]", "head"))
                    row.append((_NAMES[i], "plain" if is_in_place else "wrong"))
                pads += mask.count(False)
                rows.append(row)

        words = {
            "Your order": f"In batches of {_BATCH_SIZE}, these texts need {pads} pads.",
            "Sort": f"Sorted by length, they need only {pads} pads.",
            "Predict": (
                f"results[0] is not text A's. {misplaced} of {len(rows)} results are "
                "in the wrong place, and no error says so."
            ),
            "Restore": "Stored under its text's index, each result is in its place.",
        }
        return [cells(rows), outcome(words[step], step in ("Sort", "Restore"))]
