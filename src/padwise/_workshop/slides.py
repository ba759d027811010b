"""The workshop's slides, as one file that needs no network."""

import json
import re

from padwise._reference.copies import BOOK
from padwise.teaching._assets import page_script, styles


def slides() -> str:
    """Fill in `book/slides.html`: each `{{ page: code }}` becomes a cell's picture."""
    template = (BOOK / "slides.html").read_text("utf-8")
    deck = re.sub(r"\{\{ (\w+): (.+?) \}\}", _stored_picture, template)
    assets = f"<style>{styles()}</style>\n<script>{page_script()}</script>"
    return deck.replace("<!-- the figures' style sheet and script -->", assets)


def _stored_picture(match: re.Match[str]) -> str:
    page, code = match.groups()
    (path,) = BOOK.glob(f"{page}*.ipynb")
    cells = json.loads(path.read_text("utf-8"))["cells"]
    (cell,) = [c for c in cells if c.get("outputs") and code in "".join(c["source"])]
    return "".join(cell["outputs"][-1]["data"]["text/html"])
