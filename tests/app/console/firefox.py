"""Firefox ESR, driven by WebDriver BiDi. Playwright can drive only its own build of it, or a newer one."""

import json
import signal
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

from tests import services

ENTER, DOWN, RIGHT = "\ue007", "\ue015", "\ue014"  # WebDriver's codes for keys
_FIND = """(selector, text) => [...document.querySelectorAll(selector)].find(
    one => one.checkVisibility() && one.textContent.includes(text) && !one.closest("main[aria-busy=true]"))"""


class Firefox(services.Server):
    stop_signal = signal.SIGTERM

    def __init__(self, folder):
        super().__init__(folder)
        (self.port,) = services.free_ports(1)
        self.command = ["firefox-esr", "--headless", "--no-remote", "--profile", str(folder)]
        self.command += ["--remote-debugging-port", str(self.port)]

    def answers(self):
        return "WebDriver BiDi listening" in (self.folder / "log").read_text()


class Tab:
    """Clicks and keys are the browser's own input, not events made by a script."""

    def __init__(self, socket):
        self._socket, self._ids, self.faults = socket, count(), []
        self._send("session.new", capabilities={"alwaysMatch": {"acceptInsecureCerts": True}})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._context = self._send("browsingContext.create", type="tab")["context"]

    def _send(self, method, **params):
        self._socket.send(json.dumps({"id": (number := next(self._ids)), "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(timeout=180))).get("id") != number:
            if message["params"]["level"] == "error":
                self.faults.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def _call(self, function, *arguments):
        arguments = [{"type": "string", "value": one} if isinstance(one, str) else one for one in arguments]
        call = {"functionDeclaration": function, "arguments": arguments, "target": {"context": self._context}}
        return self._send("script.callFunction", **call, awaitPromise=True)["result"]

    def _perform(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self._send("input.performActions", context=self._context, actions=[source])

    def download_to(self, folder):
        behavior = {"type": "allowed", "destinationFolder": str(folder)}
        self._send("browser.setDownloadBehavior", downloadBehavior=behavior)

    def goto(self, url):
        self._send("browsingContext.navigate", context=self._context, url="about:blank", wait="complete")
        self._send("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def resize(self, viewport):
        self._send("browsingContext.setViewport", context=self._context, viewport=viewport)

    def value(self, expression):
        return json.loads(self._call(f"() => JSON.stringify({expression})")["value"])

    def find(self, selector, text=""):
        """Waits for a visible element with this text in it."""
        return {"sharedId": services.eventually(lambda: self._call(_FIND, selector, text).get("sharedId"), 180)}

    def click(self, selector, text=""):
        element = self.find(selector, text)
        self._call("element => element.scrollIntoView({ block: 'center' })", element)
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": {"type": "element", "element": element}}
        self._perform("pointer", [move, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}])

    def type(self, keys):
        self._perform("key", [{"type": motion, "value": key} for key in keys for motion in ("keyDown", "keyUp")])

    def fill(self, selector, text):
        self.click(selector)
        self._call("() => document.activeElement.select()")
        self.type(text)

    def choose_file(self, within, path):
        element = {"sharedId": self._call("one => one.querySelector('[type=file]')", self.find(within))["sharedId"]}
        self._send("input.setFiles", context=self._context, element=element, files=[str(path)])


@contextmanager
def opened_tab():
    with (
        services.running(Firefox) as firefox,
        connect(f"ws://127.0.0.1:{firefox.port}/session", proxy=None, max_size=None, ping_interval=None) as socket,
    ):
        yield Tab(socket)
