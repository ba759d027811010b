"""The HTML of the API: the lists on its index, and the body of each page."""

import ast
import re
from html import escape
from pathlib import Path

from markdown_it import MarkdownIt
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import PythonConsoleLexer, PythonLexer

from padwise._reference.api_objects import (
    EXAMPLE,
    NAMED_LISTS,
    ApiObject,
    Block,
    api_objects,
    named_items,
)
from padwise._reference.copies import linked_sources, title

BACK = '<p class="api-back"><a href="../api.html">API index</a></p>'
HEADINGS = {"Args": "Arguments", "": "Details and limits"}  # others keep their title
# A docstring has the names of the API in single backticks, and other code in double.
API_NAME = re.compile(r"(?<!`)`([\w.]+)`(?!`)")
_markdown = MarkdownIt("commonmark", {"html": False})


def addresses() -> dict[str, str]:
    """Where each object and member is in book/api/, by its full name."""
    found = {}
    for item in api_objects():
        found[item.name] = f"{item.name}.html"
        for member in item.members:
            found[member.name] = f"{item.name}.html#{member.name}"
    return found


def index_list(items: list[ApiObject]) -> str:
    """A `moved` link forwards an address such as api.html#padwise.pad."""
    address_of = addresses()

    def link(item: ApiObject, text: str) -> str:
        address = f"api/{address_of[item.name]}"
        name = f"<code>{text}</code>"
        return f'<a class="moved" id="{item.name}" href="{address}">{name}</a>'

    lines = []
    for item in items:
        line = f"{link(item, item.short_name)} {_markdown.renderInline(item.summary)}"
        if members := [link(x, x.definition.name) for x in item.members]:
            line += f" It has {', '.join(members)}."
        lines.append(f"<li>{line}</li>")
    return f'<ul class="api-list">{"".join(lines)}</ul>'


def index_line_for_source(path: Path) -> str:
    name = f"source-of-{path.stem}"
    text = f"the source of <code>{path.stem}</code>"
    link = f'<a class="moved" id="{name}" href="api/{name}.html">{text}</a>'
    return f'<p class="moved" id="the-{name}">You can also read {link}.</p>'


def source_page(path: Path) -> str:
    title = f"<h1>The source of <code>{path.stem}</code></h1>"
    return BACK + title + _code_block(path.read_text("utf-8"), PythonLexer())


def object_page(item: ApiObject) -> str:
    """The parts come in the docstring's order."""
    imported = item.short_name.partition(".")[0]
    parts = [
        BACK,
        f"<h1><code>{item.short_name}</code></h1>",
        _prose(item.summary, item),
        _signature(f"from {item.module} import {imported}", _call(item)),
    ]
    headed = set()
    for block in item.blocks[1:]:
        if block.kind not in headed:
            headed.add(block.kind)
            parts.append(f"<h2>{HEADINGS.get(block.kind, block.kind)}</h2>")
            if block.kind == EXAMPLE:
                parts.append(f"<!-- install {','.join(item.extras)} -->")
        parts.append(_block(block, item))
    parts += map(_member, item.members)
    parts.append(f"<h2>Learn more</h2><p>{_lesson(item.lesson)}</p>")
    if item.short_name in [path.stem for path in linked_sources().values()]:
        parts.append(
            f'<p><a href="source-of-{item.short_name}.html">Its source</a></p>'
        )
    return f'<div class="api-object" id="{item.name}">{"".join(parts)}</div>'


def plain_text(text: str) -> str:
    return " ".join(text.replace("`", "").split())


def _lesson(target: str) -> str:
    file, mark, anchor = target.partition("#")
    name = _markdown.renderInline(re.sub(r"^(?=\d)", "Chapter ", title(file)))
    return f'<a href="../{Path(file).stem}.html{mark}{anchor}">{name}</a>'


def _member(member: ApiObject) -> str:
    heading = f"<h2><code>{member.definition.name}</code></h2>"
    summary, *others = [_block(block, member) for block in member.blocks]
    parts = [heading, summary, _signature(_call(member)), *others]
    return f'<section id="{member.name}">{"".join(parts)}</section>'


def _call(item: ApiObject) -> str:
    if item.arguments is None:
        return ""
    name = item.short_name if item.lesson else item.definition.name
    return f"{name}({_as_code(item.arguments)})"


def _signature(*lines: str) -> str:
    """Not a code block, since that would get a copy button, and this cannot be run."""
    shown = "<br>".join(f"<code>{escape(line)}</code>" for line in lines if line)
    return f'<p class="api-signature">{shown}</p>' if shown else ""


def _block(block: Block, item: ApiObject) -> str:
    if block.kind == EXAMPLE:
        return _code_block(block.text, PythonConsoleLexer())
    if block.kind not in NAMED_LISTS:
        return _prose(block.text, item)
    defaults = _defaults(item.arguments) if item.arguments else {}
    rows = []
    for names, meaning in named_items(block.text):
        terms = [_term(name, defaults.get(name, "")) for name in names.split(", ")]
        rows.append(f"<div><dt>{''.join(terms)}</dt>")
        rows.append(f"<dd>{_prose(meaning, item)}</dd></div>")
    return f'<dl class="api-items">{"".join(rows)}</dl>'


def _term(name: str, default: str) -> str:
    return f"<span><code>{name}</code> <small>{default}</small></span>"


def _defaults(arguments: ast.arguments) -> dict[str, str]:
    """What to show beside each argument's name."""
    required = [None] * (len(arguments.args) - len(arguments.defaults))
    names = [*arguments.args, *arguments.kwonlyargs]
    values = [*required, *arguments.defaults, *arguments.kw_defaults]
    return {
        name.arg: f"<code>= {escape(_as_code(value))}</code>" if value else "required"
        for name, value in zip(names, values, strict=True)
    }


def _as_code(node: ast.AST) -> str:
    return ast.unparse(node).replace("'", '"')


def _prose(text: str, item: ApiObject) -> str:
    return _markdown.render(API_NAME.sub(lambda name: _linked(name[1], item), text))


def _linked(name: str, item: ApiObject) -> str:
    """A name in a docstring, as a Markdown link. The class's own member comes first."""
    owner = item.short_name.partition(".")[0]
    for ending in (f".{owner}.{name}", f".{name}"):
        for full_name, address in addresses().items():
            if full_name.endswith(ending) and full_name != item.name:
                return f"[`{name}`]({address})"
    return f"`{name}`"


def _code_block(code: str, lexer: Lexer) -> str:
    coloured = highlight(code, lexer, HtmlFormatter(nowrap=True))
    return f'<div class="highlight"><pre>{coloured}</pre></div>'
