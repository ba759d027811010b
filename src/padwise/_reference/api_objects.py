"""The objects that book/api.md lists, for the site and for the workshop folder.

They are read from the source and not imported, since a laptop may lack TensorFlow.
"""

import ast
import copy
import re
import textwrap
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from padwise._reference.copies import BOOK, PACKAGE

Definition = ast.FunctionDef | ast.ClassDef
# - `padwise.Padded`, with `mask` and `lengths`: [chapter 2](02-name.ipynb#heading)
LISTED = re.compile(
    r"^- `(?P<name>padwise\.[\w.]+)`(?P<members>.*): \[.*\]\((?P<lesson>.*)\)$", re.M
)
EXAMPLE = "Example"
NAMED_LISTS = ("Args", "Attributes", "Raises")  # their items are "name: meaning"
# The extra that an example needs if it imports from this module.
_EXTRAS = {
    "transformers": "hf",
    "padwise.integrations.lightning": "lightning",
    "padwise.integrations.tfdata": "tf",
    "padwise.teaching": "teaching",
}


class Block(NamedTuple):
    """A part of a docstring."""

    kind: str  # a title such as "Args", or EXAMPLE, or "" for a plain paragraph
    text: str


@dataclass(frozen=True)
class ApiObject:
    """A function, a class, or a member of a class."""

    module: str  # the one that users import from
    short_name: str  # such as "pad" or "Padded.mask"
    definition: Definition
    lesson: str = ""  # a link to where the book teaches it
    members: tuple["ApiObject", ...] = ()

    @property
    def name(self) -> str:
        return f"{self.module}.{self.short_name}"

    @property
    def kind(self) -> str:
        if isinstance(self.definition, ast.ClassDef):
            return "class"
        if "property" in " ".join(map(ast.unparse, self.definition.decorator_list)):
            return "property"
        return "method" if "." in self.short_name else "function"

    @property
    def docstring(self) -> str:
        return ast.get_docstring(self.definition) or ""

    @property
    def blocks(self) -> list[Block]:
        return [_block(text) for text in re.split(r"\n\n(?=\S)", self.docstring)]

    @property
    def summary(self) -> str:
        return self.blocks[0].text

    @property
    def examples(self) -> list[str]:
        return [block.text for block in self.blocks if block.kind == EXAMPLE]

    @property
    def extras(self) -> list[str]:
        """Those that the object and its examples need."""
        imported = re.findall(r">>> from ([\w.]+) import", self.docstring)
        return [extra for module, extra in _EXTRAS.items() if module in imported]

    @property
    def arguments(self) -> ast.arguments | None:
        """Without annotations and `self`. None for a property or a class of results."""
        if self.kind == "property" or "Attributes" in dict(self.blocks):
            return None
        function = self.definition
        if isinstance(function, ast.ClassDef):
            function = _member(function, "__init__")
        arguments = copy.deepcopy(function.args)
        arguments.args = [x for x in arguments.args if x.arg not in ("self", "cls")]
        for part in ast.walk(arguments):
            if isinstance(part, ast.arg):
                part.annotation = None
        return arguments


def listed(markdown: str) -> list[ApiObject]:
    """The objects that this part of book/api.md lists. Each has a page on the site."""
    return [_read(**line.groupdict()) for line in LISTED.finditer(markdown)]


def api_objects() -> list[ApiObject]:
    return listed((BOOK / "api.md").read_text("utf-8"))


def named_items(text: str) -> list[tuple[str, str]]:
    """The names and the meaning in each item of a block such as "Args"."""
    items = [item.partition(": ") for item in re.split(r"\n(?=\S)", text)]
    return [(names, meaning.replace("\n    ", "\n")) for names, _, meaning in items]


def _block(text: str) -> Block:
    if text.startswith(">>>"):
        return Block(EXAMPLE, text)
    if titled := re.fullmatch(r"(\w+):\n( {4}.*)", text, flags=re.S):
        return Block(titled[1], textwrap.dedent(titled[2]))
    return Block("", text)


@cache
def _read(name: str, members: str, lesson: str) -> ApiObject:
    module, _, short_name = name.rpartition(".")
    if re.search(r"\.[A-Z]\w*$", module):  # a method that has a page of its own
        module, _, owner = module.rpartition(".")
        method = _member(_find(module, owner), short_name)
        return ApiObject(module, f"{owner}.{short_name}", method, lesson)
    definition = _find(module, short_name)
    shown = tuple(
        ApiObject(module, f"{short_name}.{member}", _member(definition, member))
        for member in re.findall(r"`(\w+)`", members)
    )
    return ApiObject(module, short_name, definition, lesson, shown)


def _find(module: str, name: str) -> Definition:
    """Follow the imports to the place where a name is defined."""
    path = PACKAGE.parent.joinpath(*module.split("."))
    file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    for node in ast.parse(file.read_text("utf-8")).body:
        if isinstance(node, Definition) and node.name == name:
            return node
        if isinstance(node, ast.ImportFrom) and name in [a.name for a in node.names]:
            return _find(str(node.module), name)
    raise LookupError(f"book/api.md lists {name}, which is not in {module}.")


def _member(owner: Definition, name: str) -> ast.FunctionDef:
    for node in owner.body:
        if isinstance(node, ast.FunctionDef) and node.name == name:
            return node
    raise LookupError(f"book/api.md needs {name}, which is not in {owner.name}.")
