"""What only the book needs: its corpus, its pictures and its notebook set-up."""

from padwise.teaching._corpus import ERAS, load_corpus
from padwise.teaching._drawing.draw import draw
from padwise.teaching._models import (
    CHAT,
    DECODER,
    ENCODER,
    MULTILINGUAL,
    SPEECH,
    TRANSLATOR,
    load_tokenizer,
)
from padwise.teaching._notebook import (
    expect_error,
    first_batch,
    hardware,
    progress,
    setup,
    show_plot,
)
from padwise.teaching._own_file import read_texts

__all__ = [
    "CHAT",
    "DECODER",
    "ENCODER",
    "ERAS",
    "MULTILINGUAL",
    "SPEECH",
    "TRANSLATOR",
    "draw",
    "expect_error",
    "first_batch",
    "hardware",
    "load_corpus",
    "load_tokenizer",
    "progress",
    "read_texts",
    "setup",
    "show_plot",
]
