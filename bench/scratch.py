"""A throwaway folder with a home of its own, and the requests that the fault, load and timing checks share."""

import contextlib
import json
import os
import re
import subprocess
import tempfile
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from served import HTTP, Server, serving


class Folder:
    def __init__(self, binary: Path, top: Path) -> None:
        self.binary, self.top, self.root = binary.resolve(), top, top / "team"
        (self.root / "kb/manual").mkdir(parents=True)
        kept = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "GIT_"))}
        self.env = {"HF_HOME": str(Path.home() / ".cache/huggingface"), **kept, "HOME": str(top / "home")}
        self.env["TMPDIR"] = str(top)

    def run(self, *arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        command = [str(self.binary), "-C", str(self.root), *arguments]
        return subprocess.run(
            command, env=self.env, input=stdin, capture_output=True, text=True, timeout=300, check=False
        )

    def output(self, *arguments: str) -> str:
        done = self.run(*arguments)
        assert done.returncode == 0, f"kb {' '.join(arguments)} exited with {done.returncode}: {done.stderr}"
        return done.stdout

    def serving(self) -> contextlib.AbstractContextManager[Server]:
        return serving(self.binary, self.root, env=self.env)

    @contextlib.contextmanager
    def started_by(self, shell: str) -> Iterator[None]:
        """Meanwhile `kb` is started by a line of shell that ends in `exec`, and may set limits."""
        binary, self.binary = self.binary, self.top / "limited"
        self.binary.write_text(f'#!/bin/sh\n{shell} "{binary}" "$@"\n')
        self.binary.chmod(0o755)
        try:
            yield
        finally:
            self.binary = binary

    def git(self, where: Path, *arguments: str) -> None:
        command = ["git", "-C", str(where), "-c", "user.name=kb", "-c", "user.email=kb@localhost", *arguments]
        subprocess.run(command, env=self.env, capture_output=True, check=True)

    def commit(self, where: Path) -> None:
        for arguments in (["init"], ["add", "--all"], ["commit", "--message", "change"]):
            self.git(where, *arguments)

    def add_source(self, repository: Path) -> None:
        with (self.root / "config.toml").open("a") as config:
            config.write(f"\n[[source]]\nname = 'wiki'\nkind = 'git'\nurl = '{repository}'\n")
        self.output("trust")

    def questions_on_disk(self) -> list[str]:
        """Fails on a line of feedback.jsonl that is not whole."""
        return [json.loads(line)["Question"] for line in (self.root / "feedback.jsonl").read_text().splitlines()]


@contextlib.contextmanager
def scratch(binary: Path) -> Iterator[Folder]:
    with tempfile.TemporaryDirectory() as top:
        yield Folder(binary, Path(top))


def send(server: Server, path: str, body: Any = None, form: Any = None) -> tuple[int, str]:
    """The status and text of the response, after any redirect."""
    headers = server.headers() | ({"Accept": "application/json, text/event-stream"} if path == "/mcp" else {})
    data = None if form is None else urllib.parse.urlencode(form).encode()
    if body is not None:
        data, headers["Content-Type"] = json.dumps(body).encode(), "application/json"
    try:
        with HTTP.open(urllib.request.Request(server.url + path, data, headers), timeout=300) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def vote(server: Server, question: str, helpful: bool = False) -> tuple[int, str]:
    return send(server, "/feedback", {"question": question, "answer": "NOT_IN_KB: nothing", "helpful": helpful})


def tool(server: Server, name: str, **arguments: Any) -> tuple[int, str]:
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
    return send(server, "/mcp", call)


def save_draft(server: Server, gap: str, path: str, text: str) -> tuple[str, dict[str, str]]:
    """The address that approves the new draft, and the form to send there."""
    revision = re.compile(r'name="revision" value="([^"]*)"')
    opened = revision.findall(send(server, f"/drafts/new?gap={gap}")[1])[0]
    status, page = send(server, "/drafts/new", form={"gap": gap, "path": path, "text": text, "revision": opened})
    assert status == 200, page
    return re.findall(r"/drafts/[\w-]+/approve", page)[0], {"revision": revision.findall(page)[0]}


def eventually(what: str, holds: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline, f"not within {seconds} s: {what}"
        time.sleep(0.01)
