"""The data of the site's one search: the error index, the sections and the API.

The weights come from the ranker of `explain`. book/static/search.js adds them up.
"""

import json
import textwrap
from collections.abc import Iterator
from importlib.resources import files
from typing import Any, NamedTuple

from docutils import nodes
from sphinx.environment import BuildEnvironment

from padwise._check.errors import lookup, ranker, tracebacks
from padwise._check.errors.index import Entry, entries
from padwise._reference import api_html
from padwise._reference.api_objects import EXAMPLE, api_objects

_FINDER = """\
<div class="error-finder">
<label for="error-text">{label}</label>
<textarea id="error-text" rows="{rows}" spellcheck="false" autocapitalize="off" \
autocomplete="off" translate="no" placeholder="my result changes with batch size">\
</textarea>
<noscript><p>The search needs JavaScript.</p></noscript>
<p id="error-status" role="status"></p>
<div id="error-answer"></div>
</div>"""
FINDER = _FINDER.format(label="Traceback, symptom or name", rows=4)
PASTE_BOX = _FINDER.format(
    label="Another error? Paste it here, or say what you see", rows=2
)
SEARCH_PAGE = f"""\
<h1>Search</h1>
<p>Paste a traceback, describe what you see, or type a name from the API. The search
runs in your browser, and sends nothing anywhere.</p>
{FINDER.replace("<textarea", "<textarea autofocus")}"""
NOT_SEARCHED = ("Exercises", "Quiz")  # headings that every chapter has


class Place(NamedTuple):
    """A section or an API object."""

    address: str  # from the site's root
    title: str
    line: str  # by which to recognise it
    is_api: bool


def script(environment: BuildEnvironment) -> str:
    """A script, because a page that is opened from a file cannot fetch JSON."""
    texts = dict(_places(environment))
    data = {
        "entries": [_searchable(key, entry) for key, entry in entries().items()],
        "places": [place._asdict() for place in texts],
        "patterns": tracebacks.PATTERNS,
        "token": ranker.TOKEN,
        "entryWeights": lookup.entry_weights(),
        "caseWeights": lookup.case_weights(),
        "placeWeights": ranker.weigh(list(texts.values())),
        "limits": {
            "mostCandidates": lookup.MOST_CANDIDATES,
            "shortestPart": lookup.SHORTEST_PART,
            "longestText": lookup.LONGEST_TEXT,
            "longestRead": lookup.LONGEST_READ,
            "longestQuestion": ranker.LONGEST_QUESTION,
        },
    }
    folder = files("sphinx.search") / "minified-js"
    stemmer = [
        (folder / f"{x}-stemmer.js").read_text("utf-8") for x in ("base", "porter")
    ]
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    return "\n".join([*stemmer, f"const ERROR_INDEX = {text};\n"])


def _searchable(key: str, entry: Entry) -> dict[str, Any]:
    return {
        "key": key,
        "title": entry.title,
        "match": entry.match,
        "context": entry.context,
        "wordings": sorted(set(map(lookup.wording, entry.messages))),
        "causes": [{"why": cause.why, "fits": cause.fits} for cause in entry.causes],
    }


def _places(environment: BuildEnvironment) -> Iterator[tuple[Place, str]]:
    """Each place, with the text by which it is found."""
    for page in sorted(
        environment.found_docs - {"book/errors", "book/instructor-notes"}
    ):
        tree = environment.get_doctree(page)
        page_title = environment.titles[page].astext()
        for section in tree.findall(nodes.section):
            title = section[0].astext()
            if title in NOT_SEARCHED:
                continue
            text = _own_text(section)
            name = title if title == page_title else f"{page_title} › {title}"
            address = f"{page}.html#{section['ids'][0]}"
            yield Place(address, name, _first_line(text), False), f"{name}\n{text}"
    address_of = api_html.addresses()
    for owner in api_objects():
        for item in (owner, *owner.members):
            line = _first_line(api_html.plain_text(item.summary))
            place = Place(f"book/api/{address_of[item.name]}", item.name, line, True)
            prose = [block.text for block in item.blocks if block.kind != EXAMPLE]
            yield place, api_html.plain_text(" ".join([item.name, *prose]))


def _own_text(owner: nodes.Element) -> str:
    """Its prose and then its code, without outputs, folded cells or inner sections."""

    def is_own(node: nodes.Node) -> bool:
        while (node := node.parent) is not owner:
            is_hidden = {"cell_output", "tag_hide-cell"} & set(node["classes"])
            if is_hidden or isinstance(node, nodes.section):
                return False
        return True

    kinds = (nodes.paragraph, nodes.literal_block)
    return "\n".join(
        " ".join(node.astext().split())
        for kind in kinds
        for node in owner.findall(kind)
        if is_own(node)
    )


def _first_line(text: str) -> str:
    return textwrap.shorten(text.partition("\n")[0], 140, placeholder=" …")
