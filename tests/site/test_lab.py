"""A figure in a real JupyterLab, with a real kernel behind it."""

import os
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
]


@pytest.fixture
def lab(tmp_path):
    notebook = nbformat.v4.new_notebook(
        cells=list(map(nbformat.v4.new_code_cell, CELLS))
    )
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
        server.terminate()


def test_values_travel_both_ways(browser, lab):
    slow = {"timeout": 120_000}
    page = browser.new_page(viewport={"width": 1280, "height": 1400})
    page.goto(lab)
    expect(page.locator(".jp-StatusBar-Widget")).to_contain_text("Idle", **slow)

    def run(number):
        page.locator(".jp-Notebook .cm-content").nth(number).click()
        page.keyboard.press("Control+Enter")

    run(0)
    figure = page.locator(".pw-figure")
    figure.get_by_label("Length of sample 1").fill("7", **slow)
    expect(figure).to_contain_text("15 of 21 cells real")
    run(1)
    expect(page.get_by_text("Python sees [5, 7, 3]")).to_be_visible(**slow)
    expect(figure.get_by_label("Side")).to_have_value("left")
    page.get_by_label("Samples").fill("hello\nhello there", **slow)
    expect(page.locator(".widget-html")).to_contain_text("7 of 8 cells real", **slow)
