"""The docstrings of the API as Markdown, for the workshop folder."""

import ast
import doctest
import re
import textwrap
from collections.abc import Iterator

from padwise._workshop.api_objects import EXAMPLE, NAMED_LISTS, ApiObject, Block, listed


def documented(page: str) -> Iterator[tuple[str, str]]:
    """The name and the text of each object that the page lists, and of its members."""
    for owner in listed(page):
        for item in (owner, *owner.members):
            parts = [f"### `{item.name}`", _signature(item), *map(_block, item.blocks)]
            yield item.name, "\n\n".join(filter(None, parts))


def _signature(item: ApiObject) -> str:
    if item.arguments is None:
        return ""
    call = f"{item.definition.name}({ast.unparse(item.arguments)})"
    return f"```python\n{textwrap.fill(call, 80, subsequent_indent='    ')}\n```"


def _block(block: Block) -> str:
    if block.kind == EXAMPLE:
        return f"```python\n{_as_script(block.text)}```"
    text = block.text
    if block.kind in NAMED_LISTS:
        text = re.sub(r"^(\S[^:\n]*):", r"- `\1`:", text, flags=re.M)
    return f"**{block.kind}**\n\n{text}" if block.kind else text


def _as_script(example: str) -> str:
    """JupyterLab has no copy button, so the prompts go, and outputs become comments."""
    steps = doctest.DocTestParser().get_examples(example)
    return "".join(step.source + textwrap.indent(step.want, "# ") for step in steps)
