"""Runs `kb serve` on a free loopback port, for the benchmarks."""

import contextlib
import json
import os
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Server:
    def __init__(self, url: str, process: subprocess.Popen[str], started: float) -> None:
        self.url, self.process, self.started = url, process, started
        self.token = ""

    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}

    def call(self, path: str, body: dict[str, Any] | None = None) -> bytes:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, {"Content-Type": "application/json", **self.headers()})
        with HTTP.open(request, timeout=300) as response:
            return bytes(response.read())

    def ask(self, question: str) -> Any:
        return json.loads(self.call("/ask", {"question": question, "record": False}))

    def status(self) -> Any:
        return json.loads(self.call("/status"))

    def seconds_until(self, state: str) -> float:
        """From the start of the process until /status says `searchable` or `ready`."""
        while not self.status()[state]:
            time.sleep(0.02)
        return time.monotonic() - self.started

    def megabytes(self, field: str = "VmHWM") -> float:
        """Peak resident memory, or with `VmRSS` the present. Linux only."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) / 1024

    def cpu_seconds(self) -> float:
        """Of all its threads so far. Linux only."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextlib.contextmanager
def serving(binary: Path, root: Path, *flags: str, env: dict[str, str] | None = None) -> Iterator[Server]:
    """The server is killed on leaving, as a crash would."""
    started = time.monotonic()
    command = [str(binary), "-C", str(root), "serve", "--port", "0", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, env=env) as process:
        try:
            url = next(word for line in process.stdout or [] for word in line.split() if word.startswith("http://"))
            yield Server(url, process, started)
        finally:
            process.kill()


def milliseconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return (time.perf_counter() - started) * 1000
