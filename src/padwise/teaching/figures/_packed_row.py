"""Two texts in one row: what each token reads, and what that does to GPT-2."""

import torch

from padwise import PackCollator
from padwise.teaching._drawing.picture import Cell, Kind, Picture, cells, outcome
from padwise.teaching._models import DECODER
from padwise.teaching.figures._scenes import Control, Scenes

_TEXTS = ["The harvest was good", "Trade grew fast"]


class PackedRow(Scenes):
    """The block mask and the positions that restart are those of `PackCollator`."""

    def __init__(self) -> None:
        from transformers import AutoModelForCausalLM, AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(DECODER)
        self._model = AutoModelForCausalLM.from_pretrained(DECODER)
        samples = tokenizer(_TEXTS)["input_ids"]
        self._packed = PackCollator(self._model, block_mask=True)(samples)
        self._words = [tokenizer.decode(x).strip() for x in sum(samples, [])]
        self._kinds: list[Kind] = [True] * len(samples[0])
        self._kinds += ["other"] * len(samples[1])
        self._alone = torch.cat([self._log_probs(torch.tensor([x])) for x in samples])
        super().__init__(
            "Two samples in one row",
            Control("Mask", {"one triangle": False, "block mask": True}),
            Control("Positions", {"continue": False, "restart": True}),
        )

    @torch.no_grad()
    def _log_probs(self, ids: torch.Tensor, **inputs: torch.Tensor) -> torch.Tensor:
        return self._model(ids, **inputs).logits[0].log_softmax(dim=-1)

    def draw(self, has_blocks: bool, restarts: bool) -> list[Picture]:
        own_positions = self._packed["position_ids"][0]
        own_sample = self._packed["attention_mask"][0, 0] == 0
        visible = own_sample if has_blocks else torch.ones_like(own_sample).tril()
        positions = own_positions if restarts else torch.arange(len(self._words))
        log_probs = self._log_probs(
            self._packed["input_ids"],
            attention_mask=torch.where(visible, 0, -1e9)[None, None],
            position_ids=positions[None],
        )
        changes = (log_probs - self._alone).abs().amax(dim=-1).round(decimals=1)

        rows: list[list[Cell]] = [[("", "head")]]
        rows[0] += zip(self._words, self._kinds, strict=True)
        rows.append(_numbers("position", positions, positions != own_positions))
        for i, (word, kind) in enumerate(zip(self._words, self._kinds, strict=True)):
            rows.append([(word, "head")])
            for reads, may_read in zip(visible[i], own_sample[i], strict=True):
                if may_read:
                    rows[-1].append(("•", kind))
                else:
                    rows[-1].append(("leak", "wrong") if reads else ("", False))
        rows.append(_numbers("change", changes, changes != 0))
        note = (
            "A word's row shows the words that it reads. Change: how far GPT-2's "
            "output is from that of the sample alone."
        )
        return [cells(rows, note=note), _verdict(has_blocks, restarts)]


def _numbers(name: str, values: torch.Tensor, wrong: torch.Tensor) -> list[Cell]:
    row: list[Cell] = [(name, "head")]
    for value, is_wrong in zip(values.tolist(), wrong, strict=True):
        row.append((f"{value:.3g}", "wrong" if is_wrong else "plain"))
    return row


def _verdict(has_blocks: bool, restarts: bool) -> Picture:
    faults = []
    if not has_blocks:
        faults.append("reads the first")
    if not restarts:
        faults.append("does not start at position 0")
    if faults:
        more = " Half a fix can be worse than none." if has_blocks else ""
        return outcome(f"The second sample {', and '.join(faults)}.{more}", False)
    return outcome("Each sample gets the answer that it gets alone.", True)
