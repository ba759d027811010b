"""The cells of the models page: do samples get in a batch what they get alone?"""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from tiny_models import samples

import padwise
from padwise._alone.layers import Point, Trace, first_difference

RIGHT, RAISES, UNCLEAR = "OK", "**raises** an error", "**could not tell**"
# The largest change in a logit, over the size of a usual logit. Rounding stays below
# the first number, and only a leak goes above the second.
ROUNDING, LEAK = 1e-4, 2e-3
# PackCollator's reasons that name no layer, by some words of its message.
REASONS = {
    "reads the tokens after it": "it is not causal",
    "does not shift the labels": "its loss does not shift the labels",
    "loss is not the mean": "its loss differs",
    "fails": "its test raises an error",
}


def padded(model: Any, side: str, with_positions: bool = False) -> str:
    pad_id = getattr(model.config.get_text_config(decoder=True), "pad_token_id", None)
    for width in (None, 256):  # more pads make a faint leak stronger
        ids, mask, _ = padwise.pad(
            samples(), value=pad_id or 0, side=side, length=width
        )
        batch = {"input_ids": ids, "attention_mask": mask.long()}
        if with_positions:
            batch["position_ids"] = padwise.position_ids(mask)
        if (cell := judge(model, batch, is_real=mask)) != UNCLEAR:
            return cell
    return UNCLEAR


def packed(model: Any) -> str:
    """The collator's own proof is not trusted: its batch is judged like any other."""
    try:
        batch = padwise.PackCollator(model)(samples())
    except ValueError as refusal:
        return f"**refused**{_reason(str(refusal))}"
    return judge(model, batch, torch.ones_like(batch["input_ids"], dtype=torch.bool))


COLUMNS: dict[str, Callable[[Any], str]] = {
    "Right padding": partial(padded, side="right"),
    "Left padding": partial(padded, side="left"),
    "Left with positions": partial(padded, side="left", with_positions=True),
    "Packing": packed,
}


@torch.no_grad()
def judge(model: Any, batch: dict[str, Any], is_real: torch.Tensor) -> str:
    """The batch holds `samples()` in order, in the cells that `is_real` marks."""
    singles = [{"input_ids": torch.tensor([ids])} for ids in samples()]
    alone = torch.cat([model(**single).logits[0] for single in singles])
    try:
        logits = model(**batch).logits
    except Exception:
        return RAISES
    if logits.shape[:2] != is_real.shape or not alone.isfinite().all():
        return UNCLEAR

    gap = _gap(logits[is_real], alone)
    if not gap <= LEAK:  # NaN too
        traces = [_trace(model, single) for single in singles]
        return f"**differs** {_place(first_difference(_trace(model, batch), traces))}"
    return RIGHT if gap <= ROUNDING and _would_show_a_leak(model) else UNCLEAR


def _would_show_a_leak(model: Any) -> bool:
    """Other tokens in front of a sample, with no mask, must change its logits."""
    first, second, third = samples()
    rows = [first[:5] + second, third[:5] + second]
    logits = model(input_ids=torch.tensor(rows)).logits
    return _gap(logits[0, 5:], logits[1, 5:]) > 10 * LEAK


def _trace(model: Any, batch: dict[str, Any]) -> Trace:
    trace = Trace()
    trace.record(model, lambda: model(**batch))
    return trace


def _gap(logits: torch.Tensor, wanted: torch.Tensor) -> float:
    return float((logits - wanted).abs().max() / wanted.abs().median())


def _place(point: Point | None) -> str:
    if point is None or not point.layer:
        return "in the logits"
    return f"{'before' if point.is_input else 'in'} `{point.layer}`"


def _reason(message: str) -> str:
    """The layer in the last form of row that was tried, or else the reason in short."""
    if layers := re.findall(r"(just before|in) the layer '(.+?)'", message):
        word, layer = layers[-1]
        return f": differs {_place(Point(layer, is_input=word != 'in'))}"
    if limit := re.search(r"longer than this model's (\S+) of", message):
        return f": only in a row longer than its `{limit[1]}`"
    return next((f": {why}" for words, why in REASONS.items() if words in message), "")
