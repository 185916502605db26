"""A repository, a server and claims about them."""

import json
import os
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from assurance import Item
from assurance.checks.action_claims import judgments
from assurance.pipeline.check_runner import CheckRunner
from assurance.policy.file import load_policy
from tests.support.items import write_policy

_GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"} | {
    f"GIT_{who}_{key}": "tester@example.com" for who in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")
}


class Repo:
    def __init__(self, name="repo"):
        self.path = Path(name).resolve()
        self.path.mkdir()
        self.git("init", "-q", "-b", "main")

    def git(self, *words):
        done = subprocess.run(
            ["git", *words], cwd=self.path, env=os.environ | _GIT, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, name, content):
        (path := self.path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def commit(self, message):
        self.git("add", ".")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")


def program(name, script):
    """An executable shell script, by its absolute path."""
    (path := Path(name).resolve()).parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return str(path)


def allowing(**settings):
    return write_policy(checks={"action_claims": settings})


def judge(*claims, **settings):
    check_runner = CheckRunner(load_policy(allowing(**settings)), {})
    item = Item(id="A-1", content="Done.", data_class="PUBLIC", actions=claims)
    return judgments(item, check_runner.observe(item), check_runner.claims)


def verdict(action, allow=None, **keys):
    """On one claim, with the folder `repo` allowed unless `allow` says otherwise."""
    return judge({"action": action, **keys}, **({"folders": ["repo"]} | (allow or {})))[0].verdict


class Site:
    """A server on 127.0.0.1. `asked` shows what reached it."""

    def __enter__(self):
        asked = self.asked = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
                asked.append((self.command, self.path, sent, self.headers["X-Probe"]))
                status = {"/health": 200, "/moved": 302, "/drip": 200, "/cut": 200}.get(self.path, 404)
                body = json.dumps({"ok": True, "checks": [{"name": "db", "up": 1}]}).encode()
                with suppress(ConnectionError):
                    self.send_response(status)
                    self.send_header("Location", "/health")
                    self.send_header("Content-Length", str(len(body) + (self.path == "/cut")))
                    self.end_headers()
                    for at in range(len(body)):
                        self.wfile.write(body[at : at + 1])
                        time.sleep(0.1 * (self.path == "/drip"))

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.port = self._server.server_port
        self.host, self.url = f"127.0.0.1:{self.port}", f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
