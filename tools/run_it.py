"""A Sphinx extension that puts a chapter's set-up where a reader needs it.

A notebook must begin with its set-up cell. On the site the picture comes first, and
the set-up follows it, with the ways to run the chapter.
"""

import ast
import re
from pathlib import Path
from typing import Any

from docutils import nodes
from install_line import install_line
from publishing import ADDRESS
from sphinx.application import Sphinx

EXTRAS = {  # the extra that installs each of a chapter's `needs`
    "accelerate": "hf",
    "datasets": "hf",
    "lightning": "lightning",
    "tensorflow": "tf",
    "tokenizers": "hf",
    "transformers": "hf",
}


def extras(set_up: str) -> str:
    needs = ast.literal_eval(re.findall(r"needs = (\[.*?\])", set_up, re.S)[0])
    return ",".join(sorted({"teaching", *(EXTRAS[name] for name in needs)}))


def ways_to_run(notebook: str) -> str:
    links = f'<a href="../_sources/book/{notebook}" download>Download the notebook</a>'
    if ADDRESS:
        links = f'<a href="{ADDRESS.link(notebook)}">Open in Colab</a>{links}'
    return f'<p class="run-it"><span>Run it yourself:</span>{links}</p>'


def move_set_up(app: Sphinx, tree: Any, page: str) -> None:
    cells = [
        x for x in tree.findall(nodes.container) if "tag_hide-cell" in x["classes"]
    ]
    if not cells:
        return
    (cell,) = cells
    code = cell.next_node(nodes.literal_block)
    install = install_line(extras(code.astext()))
    code.parent.insert(0, nodes.raw("", install, format="html"))

    chapter = cell.parent
    chapter.remove(cell)
    links = nodes.raw("", ways_to_run(f"{Path(page).name}.ipynb"), format="html")
    sections = [x for x in chapter.children if isinstance(x, nodes.section)]
    if page == app.config.root_doc:  # its fix needs no set-up
        sections[-1].extend([links, cell])
    else:
        chapter.insert(chapter.index(sections[0]), [links, cell])


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("doctree-resolved", move_set_up)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
