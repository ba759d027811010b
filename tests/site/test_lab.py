"""Figures in a real JupyterLab: with a real kernel behind them, and after it ends."""

import os
import re
import secrets
import socket
import subprocess
import sys
import time

import nbformat
import pytest
from playwright.sync_api import expect

CELLS = [
    "from padwise.teaching.figures import *\nbuilder = BatchBuilder()\nbuilder",
    "print('Python sees', builder.lengths)\nbuilder.side = 'left'\nOwnText()",
    "Quiz('stack')",
]
LIVE = ".pw-figure:not([data-pw-figure] *)"  # not what stands in while a widget loads
SLOW = {"timeout": 120_000}


@pytest.fixture
def lab(root, tmp_path):
    notebook = nbformat.v4.new_notebook(
        cells=list(map(nbformat.v4.new_code_cell, CELLS))
    )
    notebook.cells.insert(0, nbformat.v4.new_markdown_cell("# An arrow can fold this"))
    stored = nbformat.read(root / "book" / "index.ipynb", as_version=4)
    notebook.cells.append(next(c for c in stored.cells if "pw-pad" in str(c)))
    notebook.cells[-1].source = "pass"
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "live.ipynb")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    token = secrets.token_hex()
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        f"--port={port}",
        f"--IdentityProvider.token={token}",
        "--LabApp.news_url=None",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    folders = {
        f"JUPYTER_{kind}_DIR": str(tmp_path / kind) for kind in ("CONFIG", "DATA")
    }
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(
        command, cwd=tmp_path, env={**os.environ, **folders}
    ) as server:
        for _ in range(240):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.25)
        yield f"http://127.0.0.1:{port}/lab/tree/live.ipynb?token={token}"
        server.kill()  # asked to stop, it can wait for ever. Its kernel ends with it


def test_figures_before_during_and_after_a_kernel(browser, lab, tmp_path):
    """One test in four steps, because JupyterLab and its kernel are slow to start."""
    page = browser.new_page(viewport={"width": 1280, "height": 2200})
    page.goto(lab)
    expect(page.locator(".jp-StatusBar-Widget")).to_contain_text("Idle", **SLOW)
    a_stored_picture_is_readable(page)
    a_live_figure_works_by_keyboard_and_syncs_both_ways(page)
    the_other_controls_work_by_keyboard(page)
    saved_figures_outlive_their_kernel(page, tmp_path / "live.ipynb")


def run(page, number):
    page.locator(".jp-CodeCell .cm-content").nth(number).click()
    page.keyboard.press("Control+Enter")


def a_stored_picture_is_readable(page):
    stored = page.locator(".jp-CodeCell").nth(len(CELLS))
    expect(stored.locator("td s").first).to_have_css(
        "text-decoration-line", "line-through", **SLOW
    )
    expect(stored.get_by_text("Pad cells are crossed out")).to_be_visible()


def use_the_builder(page, selector):
    figure = page.locator(selector, has_text="From samples to a batch")
    figure.get_by_label("Length of sample 1").focus(**SLOW)
    for key in ("End", "ArrowLeft", "ArrowDown", "ArrowUp", "ArrowLeft", "ArrowRight"):
        page.keyboard.press(key)
    expect(figure).to_contain_text("15 of 21 cells real")
    return figure


def a_live_figure_works_by_keyboard_and_syncs_both_ways(page):
    run(page, 0)
    figure = use_the_builder(page, LIVE)
    pad = figure.locator(".pw-pad").first
    expect(pad).to_have_css("background-image", re.compile("gradient"))
    figure.get_by_label("Padding").press("ArrowDown")
    expect(figure.get_by_label("Padding")).to_have_value("fixed")
    run(page, 1)
    expect(page.get_by_text("Python sees [5, 7, 3]")).to_be_visible(**SLOW)
    expect(figure.get_by_label("Side")).to_have_value("left")
    figure.get_by_label("Side").press("r")  # JupyterLab's key for "make this cell raw"
    expect(figure.get_by_label("Side")).to_have_value("right")


def the_other_controls_work_by_keyboard(page):
    box, view = page.get_by_label("Samples"), page.locator(".widget-html")
    box.fill("hello\nhello there", **SLOW)
    expect(view).to_contain_text("7 of 8 cells real", **SLOW)
    assert box.bounding_box()["width"] > 500
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    expect(view).to_contain_text("<|endoftext|>", **SLOW)

    run(page, 2)
    question = page.locator(LIVE).get_by_role("group", name="Question 1")
    for key, choice, verdict in [
        ("Space", "4", "Not quite."),
        ("Enter", "2", "Right."),
    ]:
        question.get_by_role("button", name=choice).press(key, **SLOW)
        expect(question.get_by_role("status")).to_contain_text(verdict)
    page.keyboard.press("Shift+Enter")  # still JupyterLab's: it runs the cell again
    expect(question.get_by_role("status")).to_be_empty(**SLOW)


def saved_figures_outlive_their_kernel(page, path):
    run(page, len(CELLS))  # with no stored output left, JupyterLab trusts the notebook
    expect(page.locator(".jp-InputPrompt").last).to_have_text("[5]:", **SLOW)
    with page.expect_response(
        lambda r: r.request.method == "PUT" and path.name in r.url
    ):
        page.keyboard.press("Control+s")
    page.keyboard.press("Escape")
    page.keyboard.type("00")
    with page.expect_response(lambda response: "/restart" in response.url, **SLOW):
        page.get_by_role("button", name="Confirm Kernel Restart").click()
    page.reload()

    notes = page.get_by_text("Saved from an earlier run")
    expect(notes).to_have_count(len(CELLS), **SLOW)
    use_the_builder(page, ".pw-figure")
    expect(page.locator("td", has_text="##ding")).to_be_visible()
    expect(page.locator(".jp-Notebook")).not_to_contain_text(
        re.compile("model not found|Loading widget"), use_inner_text=True
    )
