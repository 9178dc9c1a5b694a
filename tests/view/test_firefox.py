"""From a slow request to its cause in Firefox, which is driven by its own protocol, Marionette."""

import json
import os
import re
import socket
import subprocess

import pytest

# It looks up no name, so it reaches only the page.
PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True,
               "network.captive-portal-service.enabled": False,
               "network.connectivity-service.enabled": False, "network.trr.mode": 5}
WHEN_SETTLED = """
    const done = arguments[0];
    (function look() {
      const failure = document.getElementById("failure").textContent;
      const isBusy = !failure && document.querySelector("[aria-busy=true]");
      if (isBusy) return requestAnimationFrame(look);
      const { width, height } = document.getElementById("lanes");
      const { data } = document.getElementById("lanes").getContext("2d")
        .getImageData(0, 0, width, height);
      done([failure, new Set(new Uint32Array(data.buffer)).size, document.body.innerText]);
    })();"""


class Firefox:
    def __init__(self, connection):
        self.stream = connection.makefile("rwb")
        self.receive()
        self.ask("NewSession")
        self.ask("SetTimeouts", script=120_000)

    def receive(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def ask(self, name, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{name}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, error
        return result

    def text(self):
        failure, colours, text = self.ask("ExecuteAsyncScript", script=WHEN_SETTLED)["value"]
        assert not failure and colours > 5
        return " ".join(text.split())

    def click(self, selector):
        element, = self.ask("FindElement", using="css selector", value=selector)["value"].values()
        self.ask("ElementClick", id=element)
        return self.text()


@pytest.fixture
def firefox(program, tmp_path):
    (tmp_path / "user.js").write_text("".join(
        f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items()))
    with subprocess.Popen(
            [program("firefox-esr"), "--headless", "--marionette", "--profile", tmp_path],
            env={**os.environ, "HOME": str(tmp_path)}, text=True, stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL) as process:
        try:
            port = next(found[1] for line in process.stdout
                        if (found := re.search(r"Marionette.*Listening on port (\d+)", line)))
            with socket.create_connection(("127.0.0.1", int(port)), timeout=200) as connection:
                yield Firefox(connection)
        finally:
            process.kill()


@pytest.mark.unsanitized
def test_slow_request_is_one_click_from_its_cause(firefox, serve, weft, shop, tmp_path):
    weft("view", shop, "-o", tmp_path / "page.html")
    with serve(shop) as server:
        for address in server.address, (tmp_path / "page.html").as_uri():
            firefox.ask("Navigate", url=address)
            assert "5 of 45 'request' spans took over" in firefox.text()
            text = firefox.click(".groups .link")
            assert re.search("took 51.04 ms.* Critical path of worker 11", text)
            assert "all, 51.04 ms" in firefox.click("#tab-flame")
            assert "sched_switch" in firefox.click("#tab-events")
