"""Tokenize what the reader types. Stock ipywidgets controls, so it needs a kernel."""

from functools import cache
from typing import Any

import ipywidgets

from padwise.teaching._drawing.draw import draw
from padwise.teaching._drawing.jupyterlab import prepare_for_widget
from padwise.teaching._drawing.picture import Picture, block
from padwise.teaching._models import DECODER, ENCODER, MULTILINGUAL, fetch

_TOKENIZERS = {"BERT": ENCODER, "GPT-2": DECODER, "Multilingual BERT": MULTILINGUAL}
_EXAMPLE = "Padding adds up.\nThank you!\nありがとう"
_OTHER_LANGUAGES = (
    "For Japanese, Korean and most other languages, use a tokenizer that was trained "
    "on them, such as Multilingual BERT."
)
_WHY = {
    ENCODER: (
        "BERT's vocabulary was made from English. It drops accents, splits other "
        "writing into single letters, and puts [UNK] (unknown) for what it does not "
        f"have. {_OTHER_LANGUAGES}"
    ),
    DECODER: (
        "GPT-2's vocabulary was made mostly from English. It splits other characters "
        "into their UTF-8 bytes, which show as symbols such as ã. Nothing is lost, but "
        f"the sample is longer. {_OTHER_LANGUAGES}"
    ),
    MULTILINGUAL: (
        "[UNK] (unknown) is a word that this vocabulary cannot spell, such as one with "
        "an emoji or a rare character. GPT-2 keeps every character, as bytes."
    ),
}


@cache
def _tokenizer(name: str) -> Any:
    from transformers import AutoTokenizer

    fetch(name, weights=False)
    tokenizer = AutoTokenizer.from_pretrained(name)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token  # GPT-2 has none
    return tokenizer


class OwnText(ipywidgets.VBox):
    """A text box, one sample per line, above its padded tokens."""

    def __init__(self) -> None:
        wide = {"width": "auto", "max_width": "60em"}
        self.text = ipywidgets.Textarea(
            _EXAMPLE, description="Samples", rows=4, layout=wide
        )
        self.tokenizer = ipywidgets.Dropdown(
            options=_TOKENIZERS, description="Tokenizer"
        )
        self._view = ipywidgets.HTML()
        super().__init__([self.text, self.tokenizer, self._view])
        self.add_class("pw-controls")  # for jupyterlab.js
        for control in (self.text, self.tokenizer):
            control.observe(self._update, "value")
        self._update()

    def _picture(self) -> Picture:
        lines = self.text.value.splitlines()
        if not any(lines):
            return block("Type one sample per line.")
        try:
            tokenizer = _tokenizer(self.tokenizer.value)
        except OSError as error:  # raised in a callback, it would reach only the log
            return block(str(error), "pw-bad")
        batch = tokenizer(lines, padding=True)
        picture = draw(batch, tokenizer=tokenizer, title=self.tokenizer.label)
        name = self.tokenizer.value
        has_unknown = any("[UNK]" in tokenizer.tokenize(line) for line in lines)
        beyond_english = name != MULTILINGUAL and not self.text.value.isascii()
        if name in _WHY and (has_unknown or beyond_english):
            picture = block(_WHY[name]) + picture  # many samples would hide it below
        return picture

    def _update(self, change: Any = None) -> None:
        self._view.value = self._picture()._repr_html_()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        picture = self._picture() + block(
            "Run this notebook to type your own.", "pw-note"
        )
        prepare_for_widget(picture._repr_html_())
        bundle = super()._repr_mimebundle_(**options)
        return {
            **bundle,
            "text/html": picture._repr_html_(),
            "text/plain": picture.text,
        }
