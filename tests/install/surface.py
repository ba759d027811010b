"""What the user docs show today, as the lines of `tests/promised.txt`.

To print them: python tests/install/surface.py
"""

import inspect
import io
import json
import pkgutil
import re
import tomllib
import typing
from contextlib import redirect_stdout, suppress
from pathlib import Path
from unittest.mock import patch

from docutils.nodes import make_id

import padwise
from padwise.__main__ import main
from padwise._check.errors.index import entries
from padwise._reference.api_objects import api_objects
from padwise._reference.copies import linked_sources
from padwise._reference.error_html import sections
from padwise.teaching.exercises import _EXERCISES
from padwise.teaching.figures._quiz import quizzes

ROOT = Path(__file__).parents[2]
CODE = re.compile(r"^```.*?^```", re.S | re.M)
IMPORT = re.compile(r"^ *from (padwise[\w.]*) import (\([^)]*\)|.*)", re.M)


def surface():
    pages = read_pages()
    everything = "\n".join(pages.values())
    lines = {
        *api(pages),
        *imports(everything),
        *addresses(pages),
        *commands(everything),
        *extras(everything),
        *(f"exercise {name}" for name in _EXERCISES),
        *(f"quiz {topic}" for topic in quizzes()),
    }
    return sorted(lines)


def read_pages():
    """Each page of the book as Markdown, with a notebook's code in code blocks."""
    pages = {}
    for path in (ROOT / "book").iterdir():
        if path.suffix in (".md", ".html"):
            pages[path.stem] = path.read_text("utf-8")
        elif path.suffix == ".ipynb":
            cells = json.loads(path.read_text("utf-8"))["cells"]
            pages[path.stem] = "\n".join(map(as_markdown, cells))
    return pages


def as_markdown(cell):
    source = "".join(cell["source"])
    return f"```python\n{source}\n```" if cell["cell_type"] == "code" else source


def api(pages):
    for owner in api_objects():
        yield owner.module
        yield f"page api/{owner.name}"
        yield from (f"extra {extra}" for extra in owner.extras)
        for item in (owner, *owner.members):
            yield item.name
            yield f"page api#{item.name}"
            yield from (f"{item.name}({argument})" for argument in arguments(item))
        if owner.module == "padwise" and owner.kind == "function":  # needs no extra
            yield from attributes(owner, pages)
    for path in linked_sources().values():
        yield f"page api/source-of-{path.stem}"
        yield f"page api#source-of-{path.stem}"
        yield f"page api#the-source-of-{path.stem}"


def arguments(item):
    """Those of the signature, with the place of a positional one."""
    found = item.arguments
    if found is None:
        return
    yield from (f"{place}: {given.arg}" for place, given in enumerate(found.args))
    yield from (given.arg for given in found.kwonlyargs)
    if found.vararg:
        yield "*"
    if found.kwarg:
        yield "**"


def attributes(entry, pages):
    """Those of a result that its entry names, or that a page which calls it reads."""
    name = entry.name
    item = pkgutil.resolve_name(name)
    shown = set(re.findall(r"``(\w+)", dict(entry.blocks).get("Returns", "")))
    for page in pages.values():
        code = "\n".join(CODE.findall(page))
        if re.search(rf"\b{item.__name__}\(", code):
            shown.update(re.findall(r"\.(\w+)", code))
    for attribute in shown & members(typing.get_type_hints(item).get("return")):
        yield f"{name}().{attribute}"


def members(hint):
    """The public members of our classes in a type hint, and of those that they hold."""
    found = set().union(*map(members, typing.get_args(hint)))
    if inspect.isclass(hint) and hint.__module__.startswith("padwise"):
        fields = typing.get_type_hints(hint)
        for key in {*vars(hint), *fields}:
            if not key.startswith("_"):
                held = fields.get(key)
                has_own_entry = getattr(held, "__name__", "") in padwise.__all__
                found |= {key} if has_own_entry else {key, *members(held)}
    return found


def imports(text):
    for module, names in IMPORT.findall(text):
        for name in re.findall(r"\w+", re.sub(r"#.*| as \w+", "", names)):
            yield f"{module}.{name}"


def addresses(pages):
    for page, text in pages.items():
        yield f"page {page}"
        for heading in re.findall(r"^##+ (.*)", CODE.sub("", text), flags=re.M):
            yield f"page {page}#{make_id(heading)}"
    moved = tomllib.loads((ROOT / "tools" / "moved.toml").read_text("utf-8"))
    yield from (f"page {page}#{anchor}" for page in moved for anchor in moved[page])
    yield from (f"page errors#{make_id(section)}" for section in sections())
    for key, entry in entries().items():
        yield f"page errors/{key}"
        yield from (f"page errors#{x}" for x in (key, *entry.former_keys))


def commands(text):
    for name in re.search(r"\{(.*?)\}", help_text("padwise"))[1].split(","):
        command = f"padwise {name}"
        if command in text:
            yield f"command {command}"
            flags = re.findall(r"--[\w-]+", help_text(command))
            yield from (f"command {command} {flag}" for flag in flags if flag in text)


def help_text(command):
    printed, words = io.StringIO(), [*command.split(), "--help"]
    with patch("sys.argv", words), redirect_stdout(printed), suppress(SystemExit):
        main()
    return printed.getvalue()


def extras(text):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    shown = ",".join(re.findall(r"(?:\.|padwise)\[([\w,]+)\]", text)).split(",")
    return (
        f"extra {name}" for name in project["optional-dependencies"] if name in shown
    )


if __name__ == "__main__":
    print(*surface(), sep="\n")
