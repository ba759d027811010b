"""Drive an installed Firefox over WebDriver BiDi. Playwright needs a build of its own.

A tab has the few methods of Playwright's page that the tests of saved state use.
"""

import itertools
import json
import subprocess
import time
from contextlib import closing, contextmanager

import websocket

PREFERENCES = {
    "network.dns.disabled": True,  # only an address such as 127.0.0.1 can be reached
    "network.proxy.type": 0,
}
PATIENCE = 60  # seconds


@contextmanager
def launch(path, profile):
    lines = [f'user_pref("{k}", {json.dumps(v)});' for k, v in PREFERENCES.items()]
    (profile / "user.js").write_text("\n".join(lines), "utf-8")
    command = [path, "--headless", "--profile", profile, "--remote-debugging-port=0"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **quiet) as process:
        try:
            file = profile / "WebDriverBiDiServer.json"
            port = json.loads(until(lambda: file.exists() and file.read_text()))
            socket = websocket.create_connection(
                f"ws://127.0.0.1:{port['ws_port']}/session",
                timeout=PATIENCE,
                suppress_origin=True,
                http_no_proxy=["127.0.0.1"],
            )
            with closing(socket):
                yield Window(socket)
        finally:
            process.kill()


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "Firefox did not answer in time"
        time.sleep(0.05)
    return result


class Window:
    def __init__(self, socket):
        self.socket, self.numbers, self.pages = socket, itertools.count(), []
        self.send("session.new", capabilities={})

    def send(self, method, **params):
        message = {"id": next(self.numbers), "method": method, "params": params}
        self.socket.send(json.dumps(message))
        answer = json.loads(self.socket.recv())
        assert answer["type"] == "success", answer
        return answer["result"]

    def new_page(self):
        context = self.send("browsingContext.create", type="tab")["context"]
        self.pages.append(Tab(self, context))
        return self.pages[-1]


class Tab:
    def __init__(self, window, context):
        self.window, self.context = window, context

    def send(self, method, **params):
        self.window.send(f"browsingContext.{method}", context=self.context, **params)

    def goto(self, url):
        self.send("navigate", url=url, wait="complete")

    def reload(self):
        self.send("reload", wait="complete")

    def go_back(self):
        here = self.evaluate("() => location.href")
        self.send("traverseHistory", delta=-1)
        where = "() => document.readyState === 'complete' && location.href"
        until(lambda: self.evaluate(where) not in (False, here))

    def close(self):
        self.window.pages.remove(self)
        self.send("close")

    def evaluate(self, function):
        answer = self.window.send(
            "script.evaluate",
            expression=f"(async () => JSON.stringify(await ({function})() ?? null))()",
            target={"context": self.context},
            awaitPromise=True,
        )
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])
