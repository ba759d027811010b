"""A model's attention over a padded batch, with the mask on and off."""

from collections.abc import Sequence
from typing import Any

import torch
from traitlets import Dict, Enum, Unicode

from padwise.teaching._drawing.picture import Picture, cells
from padwise.teaching.figures._figure import Figure


class AttentionWeights(Figure):
    """The first layer's weights, averaged over its heads. Needs eager attention."""

    _script = "_attention_weights"
    views = Dict().tag(sync=True)
    sample = Unicode().tag(sync=True)
    mask = Enum(["off", "on"], "off").tag(sync=True)

    def __init__(self, model: Any, tokenizer: Any, texts: Sequence[str]) -> None:
        batch = tokenizer(list(texts), padding=True, return_tensors="pt").to(
            model.device
        )
        ids, mask = batch["input_ids"], batch["attention_mask"]
        views: dict[str, dict[str, Any]] = {text: {} for text in texts}
        for setting, given in (("on", mask), ("off", torch.ones_like(mask))):
            with torch.no_grad():
                output = model(ids, attention_mask=given, output_attentions=True)
            weights = output.attentions[0].mean(dim=1)
            for i, text in enumerate(texts):
                tokens = tokenizer.convert_ids_to_tokens(ids[i])
                views[text][setting] = _view(tokens, mask[i].bool(), weights[i])
        super().__init__(views=views, sample=texts[0])

    def _static_picture(self) -> Picture:
        return cells(*self.views[self.sample][self.mask])


def _view(tokens: list[str], real: torch.Tensor, weights: torch.Tensor) -> list[Any]:
    """The arguments of `cells`: a row for each real token, a column for every token."""
    flags = real.tolist()
    rows = [[("reads", True), *zip(tokens, flags, strict=True)]]
    for token, is_real, row in zip(tokens, flags, weights.tolist(), strict=True):
        if is_real:
            shares = [f"{weight:.0%}" for weight in row]
            rows.append([(token, True), *zip(shares, flags, strict=True)])
    wasted = weights[real][:, ~real].sum(dim=1).mean()
    note = f"Attention spent on padding: {wasted:.0%}"
    if real.all():
        note = "The longest sample has no padding, so the mask changes nothing."
    return [rows, "Each row sums to 100%", note]
