"""What a search engine or a link's preview says about each page of the site.

A chapter is described by the question that it opens with, so a new one needs nothing
here. The pages that do not open with a question are in `DESCRIPTIONS`.
"""

import re
from html import escape
from typing import Any

from docutils import nodes

DESCRIPTIONS = {
    "book/index": (
        'Fix "stack expects each tensor to be equal size", and learn to pad, mask, '
        "bucket and pack variable-length data in PyTorch, Hugging Face and TensorFlow."
    ),
    "book/errors": (
        "Paste a traceback about batching, padding or masks, or describe what you see, "
        "and get the cause and code that fixes it."
    ),
    "book/cheat-sheet": (
        "Short snippets for padding, masks, labels, bucketing and packing in PyTorch, "
        "Hugging Face and TensorFlow, on one sheet that you can print."
    ),
    "book/models": (
        "For each causal language model in transformers: whether right padding, left "
        "padding or packing changes its results, and in which layer."
    ),
    "book/api": (
        "Every function and class of the padwise package: padding, collators, "
        "bucketing, packing, and checks for your data set and model."
    ),
    "book/workshop": (
        "For instructors: plans, slides and offline set-up for a workshop on batching "
        "variable-length data."
    ),
    "book/instructor-notes": (
        "For each chapter: objectives, timings, speaker notes, and the solutions with "
        "the wrong answers to expect."
    ),
    "search": "Search the Padwise book and its error index, by words or by traceback.",
}


def describe(page: str, tree: nodes.document | None) -> str:
    """The page's entry above, or its first paragraph without the minutes and links."""
    if page in DESCRIPTIONS:
        return DESCRIPTIONS[page]
    paragraph = tree.next_node(nodes.paragraph) if tree else None
    opening = paragraph.astext() if paragraph else ""
    return " ".join(re.split(r"About \d+ minutes", opening)[0].split())


def add_description(
    app: Any, page: str, template: str, context: Any, tree: nodes.document | None
) -> None:
    if text := escape(context.get("description") or describe(page, tree)):
        context["metatags"] = (
            context.get("metatags", "")
            + f'<meta name="description" content="{text}" />\n'
            + f'<meta property="og:description" content="{text}" />\n'
        )
