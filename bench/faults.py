#!/usr/bin/env python3
"""Kills, a failing disk, damaged caches, two servers and huge inputs. Exits with 1 if any check fails.

    bench/faults.py target/release/kb [--quick] [--mount] [CHECK ...]

All of it happens in temporary folders, without the models. Linux only.
"""

import argparse
import contextlib
import http.server
import os
import random
import subprocess
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import huge
import kills
import mutants
from kills import assert_answers, write_runbooks
from scratch import Folder, eventually, scratch, vote


@contextlib.contextmanager
def on_small_disk(folder: Folder) -> Iterator[None]:
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", folder.root], check=True)
    try:
        (folder.root / "kb").mkdir()
        yield
    finally:
        subprocess.run(["umount", folder.root], check=True)


def fill(folder: Folder) -> None:
    with contextlib.suppress(OSError), (folder.root / "filler").open("ab") as filler:
        filler.write(bytes(4 << 20))


@contextlib.contextmanager
def filled(folder: Folder) -> Iterator[None]:
    fill(folder)
    yield
    (folder.root / "filler").unlink()


def full_disk(folder: Folder, mount: bool) -> str:
    """Without a file system of its own, no file may grow past 4 kB."""
    with on_small_disk(folder) if mount else contextlib.nullcontext():
        write_runbooks(folder.root / "kb/manual", 0)
        with folder.serving() as server:
            assert_answers(server, 0)
            assert vote(server, "before")[0] == 204
        write_runbooks(folder.root / "kb/manual", 1)
        no_room = filled(folder) if mount else folder.started_by("trap '' XFSZ; ulimit -f 8; exec")
        with no_room, folder.serving() as server:
            assert_answers(server, 1)
            if mount:
                # Rebuilding the index may have left a little room.
                fill(folder)
            status, text = vote(server, "too long " * 2000)
            assert status == 507 and "disk" in text, (status, text)
        with folder.serving() as server:
            assert_answers(server, 1)
            assert vote(server, "after")[0] == 204
        assert folder.questions_on_disk() == ["before", "after"]
    return "answers go on, a vote is refused with the cause, and no half line is left"


def read_only_folder(folder: Folder) -> str:
    write_runbooks(folder.root / "kb/manual", 0)
    subprocess.run(["chmod", "-R", "a-w", folder.root], check=True)
    without_privilege = "exec setpriv --bounding-set -dac_override" if os.geteuid() == 0 else "exec"
    with folder.started_by(without_privilege), folder.serving() as server:
        assert_answers(server, 0)
        status, text = vote(server, "zebra")
        assert status == 500 and "may not write" in text, (status, text)
        refusal = folder.run("ask", "zebra")
        assert refusal.returncode == 1 and "not recorded" in refusal.stdout, refusal
        for command in (["init"], ["note", "a hand-over"]):
            failed = folder.run(*command)
            assert failed.returncode == 2 and "Permission denied" in failed.stderr, failed
    return "answers go on, and whatever would write says why it cannot"


def damaged_index(folder: Folder, rounds: int) -> str:
    def flip(data: bytes) -> bytes:
        at = random.randrange(len(data))
        return data[:at] + bytes([data[at] ^ 0xFF]) + data[at + 1 :]

    harms: list[Callable[[bytes], bytes]] = [flip, lambda data: data[: len(data) // 2], lambda data: bytes(len(data))]
    write_runbooks(folder.root / "kb/manual", 0)
    folder.output("search", "pump0")
    for number in range(rounds):
        files = sorted(
            file for file in (folder.root / ".kb/cache").rglob("*") if file.is_file() and file.stat().st_size
        )
        file = random.choice(files)
        if number % 4 < len(harms):
            file.write_bytes(harms[number % 4](file.read_bytes()))
        else:
            file.unlink()
        with folder.serving() as server:
            assert_answers(server, 0)
    return f"{rounds} files flipped, cut, zeroed or deleted; each next start answered"


class CutHub(http.server.BaseHTTPRequestHandler):
    """Starts every download, and hangs up."""

    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Length", "200000")
        self.end_headers()
        self.wfile.write(bytes(100_000))

    def log_message(self, *_: object) -> None:
        pass


def half_a_model(folder: Folder) -> str:
    write_runbooks(folder.root / "kb/manual", 0)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), CutHub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        folder.env = {name: value for name, value in folder.env.items() if not name.startswith("HF_")}
        folder.env |= {"KB_MODELS": "hub", "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "NO_PROXY": "*"}
        for offline, cause in (("0", "cannot download"), ("1", "missing or damaged")):
            folder.env["HF_HUB_OFFLINE"] = offline
            with folder.serving() as server:
                server.seconds_until("ready")
                assert cause in server.status()["modelsProblem"], server.status()
                assert_answers(server, 0)
        hub.shutdown()
    assert list(folder.top.rglob("*.incomplete")), "nothing was kept to resume from"
    return "answers by keywords, names the cause, and keeps the part to resume from"


def two_servers(folder: Folder, votes: int) -> str:
    write_runbooks(folder.root / "kb/manual", 0)
    with folder.serving() as first, folder.serving() as second, ThreadPoolExecutor(64) as people:
        third = folder.run("serve", "--port", first.url.rsplit(":", 1)[1])
        assert third.returncode == 2 and "already in use" in third.stderr, third
        questions = [f"vote {number} " + "log line " * (number % 1000) + "end" for number in range(votes)]
        replies = people.map(vote, [first, second] * votes, questions)
        write_runbooks(folder.root / "kb/manual", 1)
        assert {status for status, _ in replies} == {204}
        assert sorted(folder.questions_on_disk()) == sorted(questions)
        eventually(
            "both see an edit", lambda: all("v1x" in one.ask("restart pump0")["answer"] for one in (first, second))
        )
        first.process.kill()
        write_runbooks(folder.root / "kb/manual", 2)
        eventually("the survivor sees an edit", lambda: "v2x" in second.ask("restart pump0")["answer"])
    return f"{votes} votes from 64 threads made {votes} whole lines; both follow edits, and one outlives the other"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("checks", nargs="*", help="only these")
    parser.add_argument("--quick", action="store_true", help="fewer rounds and smaller files")
    parser.add_argument("--mount", action="store_true", help="fill a real tmpfs, which needs root")
    parser.add_argument("--docs", type=Path, default=Path(__file__).parent.parent / "kb", help="runbooks to mutate")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_intermixed_args()
    rounds = 3 if args.quick else 50
    checks: dict[str, Callable[[Folder], str]] = {
        "kill-feedback": lambda folder: kills.during_feedback(folder, rounds),
        "kill-indexing": lambda folder: kills.during_indexing(folder, rounds),
        "kill-sync": lambda folder: kills.during_sync(folder, rounds),
        "kill-approval": lambda folder: kills.during_approval(folder, rounds),
        "full-disk": lambda folder: full_disk(folder, args.mount),
        "read-only": read_only_folder,
        "damaged-index": lambda folder: damaged_index(folder, rounds + 1),
        "half-a-model": half_a_model,
        "two-servers": lambda folder: two_servers(folder, 500 if args.quick else 10_000),
        "over-the-limits": huge.over_the_limits,
        "slow-shapes": lambda folder: huge.slow_shapes(folder, [10_000] if args.quick else huge.SIZES),
        "mutants": lambda folder: mutants.mutated_input(folder, args.docs, 20 if args.quick else 1000),
    }
    if set(args.checks) - set(checks):
        parser.error(f"the checks are {', '.join(checks)}")
    failed = False
    for name in args.checks or checks:
        random.seed(args.seed)
        started = time.monotonic()
        try:
            with scratch(args.binary) as folder:
                folder.env["KB_MODELS"] = "off"
                print(f"ok     {name}: {checks[name](folder)} ({time.monotonic() - started:.0f} s)", flush=True)
        except (AssertionError, *kills.CUT_OFF):
            failed = True
            print(f"FAILED {name}\n{traceback.format_exc()}", flush=True)
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
