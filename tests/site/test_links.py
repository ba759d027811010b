import inspect
import re
from functools import cache
from html import unescape
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup

from padwise import pad


@cache
def parse(path):
    return BeautifulSoup(path.read_text("utf-8"), "html.parser")


def attributes(path, names):
    """A pattern, because parsing every entry's page would take a minute."""
    html = re.sub(
        r"(<script[^>]*>).*?</script>", r"\1", path.read_text("utf-8"), flags=re.S
    )
    found = re.findall(rf"""<\w[^<>]*?\s(?:{names})=(["'])(.*?)\1""", html)
    return [unescape(value) for _, value in found]


@cache
def anchors(path):
    return set(attributes(path, "id"))


@cache
def links(path):
    return attributes(path, "href|src")


@cache
def file_at(folder, address):
    target = (folder / unquote(address)).resolve()
    return target if target.is_file() else None


def pages(site):
    return [*site.glob("*.html"), *site.glob("book/**/*.html")]


@pytest.fixture(scope="module")
def bare(build):
    return build("none")


@pytest.mark.parametrize("which", ["site", "bare"])
def test_every_internal_link_leads_somewhere(request, which):
    site = request.getfixturevalue(which)
    dead = []
    for path in pages(site):
        for link in map(urlsplit, links(path)):
            if link.scheme:
                continue
            target = file_at(path.parent, link.path) if link.path else path
            found = target is not None and target.is_relative_to(site.resolve())
            if not found or (link.fragment and link.fragment not in anchors(target)):
                dead.append((path.name, link.geturl()))
    assert dead == []


def test_every_promised_address_is_on_the_site(site, root):
    promised = (root / "tests" / "promised.txt").read_text("utf-8")
    addresses = re.findall(r"^page ([\w-]+)#(.+)", promised, flags=re.M)
    missing = [
        (page, anchor)
        for page, anchor in addresses
        if anchor not in anchors(site / "book" / f"{page}.html")
    ]
    assert addresses and missing == []


def test_with_an_address_each_notebook_has_its_links(site, root):
    for notebook in (root / "book").glob("*.ipynb"):
        page = site / "book" / f"{notebook.stem}.html"
        colab = "https://colab.research.google.com/github/OWNER/NAME/blob/colab/"
        assert (
            parse(page).find("a", string="Open in Colab")["href"]
            == colab + notebook.name
        )
        ours = [
            x for x in links(page) if x.startswith("https://github.com/OWNER/NAME/")
        ]
        for kind in ("/edit/", "/blob/"):
            assert any(kind in x and f"/book/{notebook.name}" in x for x in ours)
        published = (site / "_sources" / "book" / notebook.name).read_text("utf-8")
        assert "git+https://github.com/OWNER/NAME@" in published


def test_with_no_address_they_are_left_out(bare):
    outside = [link for path in pages(bare) for link in links(path) if "://" in link]
    assert [x for x in outside if "colab" in x or "github.com" in x] == []
    assert "links are left out" in (bare.parents[1] / "build.log").read_text()


def test_a_page_with_pictures_loads_their_style_sheet_and_script_once(site):
    for path in site.glob("book/*.html"):
        if path.name != "slides.html":
            files = [Path(urlsplit(link).path).name for link in links(path)]
            times = 1 if parse(path).find(class_="pw") else 0
            assert files.count("padwise.css") == files.count("padwise.js") == times
            assert not parse(path).select(".cell_output :is(style, script)")


@pytest.mark.parametrize("which", ["site", "bare"])
def test_chapter_2_links_to_the_source_of_pad(request, which):
    book = request.getfixturevalue(which) / "book"
    (link,) = parse(book / "02-zero-pad-collate.html").select("a[href*=source-of-pad]")
    assert inspect.getsource(pad) in parse(book / link["href"]).article.pre.text


def test_in_colab_it_links_to_the_published_revision(site, root):
    copy = (site / "_sources/book/02-zero-pad-collate.ipynb").read_text("utf-8")
    (path,) = re.findall(r"https://github.com/OWNER/NAME/blob/\w+/(.*?)\)", copy)
    assert "def pad(" in (root / path).read_text("utf-8")
