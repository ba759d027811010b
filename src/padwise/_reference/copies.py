"""The book's own files, and the copies of them that readers get."""

import json
import re
from collections.abc import Callable
from pathlib import Path

from padwise import __version__

PACKAGE = Path(__file__).parent.parent
# A wheel holds a copy of book/. An editable install reads the checkout's.
BOOK = PACKAGE / "book" if (PACKAGE / "book").is_dir() else PACKAGE.parents[1] / "book"
# How a chapter links to a file of the package, such as ../src/padwise/_pad/pad.py.
PACKAGE_LINK = "../src/padwise/"
# A Markdown link's page or source file, and its anchor. It may lack either one.
_LINK = re.compile(r"\]\((?!\))([\w./-]+\.(?:ipynb|md|html|py))?(#[^\s)]+)?\)")


def notebooks() -> list[Path]:
    return sorted(BOOK.glob("*.ipynb"))


def prose(page: str) -> str:
    """A page of the book as Markdown. Of a notebook, the code is left out."""
    text = (BOOK / page).read_text("utf-8")
    if page.endswith(".md"):
        return text
    cells = json.loads(text)["cells"]
    return "\n\n".join("".join(c["source"]) for c in cells if c["cell_type"] != "code")


def title(page: str) -> str:
    return prose(page).partition("\n")[0].removeprefix("# ")


def site_anchor(heading: str) -> str:
    return re.sub(r"^[-\d]+", "", "-".join(re.findall("[a-z0-9]+", heading.lower())))


def linked_sources() -> dict[str, Path]:
    """Each link from a chapter to the package's source, and the installed file."""
    return {
        link: PACKAGE / link.removeprefix(PACKAGE_LINK)
        for path in notebooks()
        for link, _ in _LINK.findall(path.read_text("utf-8"))
        if link.startswith(PACKAGE_LINK)
    }


def relink(markdown: str, link: Callable[[str, str], str]) -> str:
    """`link` gives a new address for a page and an anchor, such as "#masks" or ""."""
    return _LINK.sub(lambda match: f"]({link(*match.groups(''))})", markdown)


def reader_copy(path: Path, link: Callable[[str], str], source: str = "") -> str:
    """A notebook to publish, in which `link` gives each linked page's new address.

    `source` is what the set-up cell gives pip where padwise is not installed.
    """
    on_the_site = f"{path.stem}.html"  # Colab has no anchors for a notebook's headings
    return clean_copy(path, lambda page, at: link(page or on_the_site) + at, source)


def numbers(version: str) -> list[int]:
    return [int(number) for number in version.split(".")]


def clean_copy(path: Path, link: Callable[[str, str], str], source: str = "") -> str:
    """A notebook without its outputs and with new links, as JSON."""
    notebook = json.loads(path.read_text("utf-8"))
    for cell in notebook["cells"]:
        text = "".join(cell["source"])
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
            text = text.replace('SOURCE = ""', f"SOURCE = {json.dumps(source)}")
            text = text.replace("OLDEST = []", f"OLDEST = {numbers(__version__)}")
        else:
            text = relink(text, link)
        cell["source"] = text.splitlines(keepends=True)
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
