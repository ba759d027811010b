"""Build the site once, serve it on loopback, and open it in a real Chromium."""

import os
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import firefox
import pytest
from filelock import FileLock
from playwright.sync_api import sync_playwright

# Chromium draws its toolbar as web pages, which costs a second in every test.
TOOLBAR = "WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton"
FLAGS = [
    "--disable-quic",
    "--disable-gpu",  # with the next one: imitating a GPU on the CPU slows each page
    "--disable-software-rasterizer",
    f"--disable-features={TOOLBAR}",
    "--process-per-site",  # a new tab finds the theme's styles and scripts ready
    # Only loopback can be reached. Playwright's routes would turn the cache off.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
]
BROWSER, CONTEXT = pytest.StashKey(), pytest.StashKey()


@pytest.fixture(scope="session")
def build(root, tmp_path_factory):
    """Builds the site once per address, and gives its folder. A warning fails it."""
    shared = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        shared = shared.parent

    def build(repository):
        folder = shared / repository.replace("/", "-")
        with FileLock(f"{folder}.lock"):
            if not (folder / "build.log").exists():
                builder = shutil.which("jupyter-book", path=Path(sys.executable).parent)
                options = ["-W", "--keep-going", "--path-output", folder]
                if repository == "OWNER/NAME":
                    options.append("--all")
                else:  # the address changes how the pages are written, not how read
                    read = build("OWNER/NAME").with_name(".doctrees")
                    copy = folder / "_build" / read.name
                    shutil.copytree(read, copy, dirs_exist_ok=True)
                variables = {**os.environ, "PADWISE_REPOSITORY": repository}
                command = [builder, "build", root, *options]
                log = subprocess.check_output(command, env=variables)
                (folder / "build.log").write_bytes(log)
        return folder / "_build" / "html"

    return build


@pytest.fixture(scope="session")
def site(build):
    return build("OWNER/NAME")


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="session")
def address(site):
    """The site, served under a sub-path as on GitHub Pages."""
    handler = partial(QuietHandler, directory=site.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/html"
        server.shutdown()


@pytest.fixture(scope="module")
def browser(request):
    """One Chromium for this folder, and not for the session: it holds an event loop."""
    folder = request.node.parent
    if BROWSER not in folder.stash or not folder.stash[BROWSER].is_connected():
        folder.stash[BROWSER] = launch_chromium(folder.addfinalizer)
    yield folder.stash[BROWSER]
    for context in folder.stash[BROWSER].contexts:
        if context is not folder.stash.get(CONTEXT, None):
            context.close()


def find_browser(variable, *names):
    found = map(shutil.which, [os.environ.get(variable, names[0]), *names])
    path = next(filter(None, found), None)
    if path is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"{names[0]} was not found: install it, or set {variable} to its path")
    return path


def launch_chromium(at_the_end):
    path = find_browser("CHROMIUM", "chromium", "google-chrome", "chromium-browser")
    playwright = sync_playwright().start()
    at_the_end(playwright.stop)
    browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
    at_the_end(browser.close)
    return browser


@pytest.fixture(scope="module")
def context(request, browser, site, address):
    """The window of this folder's tests. Two idle tabs keep its processes alive."""
    stash = request.node.parent.stash
    if stash.get(CONTEXT, None) not in browser.contexts:
        stash[CONTEXT] = browser.new_context(viewport={"width": 1280, "height": 900})
        for place in (address, site.as_uri()):
            stash[CONTEXT].new_page().goto(f"{place}/_static/site.js")
    return stash[CONTEXT]


@pytest.fixture
def page(context, address):
    """A new tab, which fails its test on a script error, a 404 or an outside request.

    It finds nothing from an earlier test but the browser's cache.
    """
    problems = []

    def note_outside(request):
        if request.url.startswith("http") and not request.url.startswith(address):
            problems.append(f"outside request: {request.url}")

    page = context.new_page()
    context.on("request", note_outside)
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on(
        "console",
        lambda m: m.type == "error" and problems.append(str(m.location) + m.text),
    )
    yield page
    page.close()
    context.remove_listener("request", note_outside)
    context.set_offline(False)
    context.clear_permissions()
    for idle in context.pages:
        idle.evaluate("localStorage.clear()")
    assert problems == []


@pytest.fixture(scope="module")
def firefox_window(tmp_path_factory):
    path = find_browser("FIREFOX", "firefox-esr", "firefox")
    with firefox.launch(path, tmp_path_factory.mktemp("firefox")) as window:
        yield window


@pytest.fixture(params=["chromium", "firefox"])
def window(request, address):
    """A window of each browser, with nothing stored. Its `new_page()` opens a tab."""
    name = "firefox_window" if request.param == "firefox" else "context"
    window = request.getfixturevalue(name)
    idle = list(window.pages)
    yield window
    tabs = [tab for tab in window.pages if tab not in idle]
    tabs[-1].evaluate("() => localStorage.clear()")
    for tab in tabs:
        tab.close()
