#!/usr/bin/env python3
"""Mixed load with edits. Fails on any error response, a lost vote, a missed edit, or memory that keeps growing.

    bench/load.py target/release/kb --docs RUNBOOKS --questions QUESTIONS.jsonl
    bench/load.py target/debug/kb --quick

It works on a copy of the documents, by default the samples. Linux only.
"""

import argparse
import collections
import json
import random
import shutil
import statistics
import time
import urllib.parse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scratch import Folder, eventually, scratch, send, tool, vote
from served import Server

PEOPLE = 4
PAUSE_SECONDS = 0.25
# The last quarter of the run may hold this much more than the second, by when the caches have filled.
SLACK_MEGABYTES = 40


class Load:
    def __init__(self, folder: Folder, server: Server, questions: list[str], seconds: float) -> None:
        self.folder, self.server, self.questions = folder, server, questions
        self.files = sorted((folder.root / "kb").rglob("*.md"))
        self.end = time.monotonic() + seconds

    def is_on(self, pause: float) -> bool:
        time.sleep(pause)
        return time.monotonic() < self.end

    def person(self, seed: int) -> collections.Counter[str]:
        chance, done, server = random.Random(seed), collections.Counter[str](), self.server
        while self.is_on(chance.uniform(0, 2 * PAUSE_SECONDS)):
            question = chance.choice(self.questions)
            path = chance.choice(self.files).relative_to(self.folder.root).as_posix()
            kind = chance.choices(["ask", "search", "vote", "page", "mcp", "list", "gaps"], [30, 10, 15, 25, 10, 9, 1])
            match kind[0]:
                case "ask":
                    status, text = send(server, "/ask", {"question": question})
                case "search":
                    status, text = send(server, "/?q=" + urllib.parse.quote(question))
                case "vote":
                    status, text = vote(server, question, helpful=chance.random() < 0.8)
                case "page":
                    status, text = send(server, "/" + urllib.parse.quote(path))
                case "mcp":
                    status, text = tool(server, "search", query=question)
                case "list":
                    status, text = send(server, chance.choice(["/", "/kb/", "/status", "/metrics", "/sources"]))
                case _:
                    status, text = send(server, "/gaps")
            assert status < 300, f"{kind[0]} gave {status}: {text}"
            done.update(kind)
        return done

    def editor(self) -> int:
        """Each second it changes a runbook, and moves another to a new name."""
        chance, edits, moving = random.Random(0), 0, self.folder.root / "kb/samovar-0.md"
        moving.touch()
        while self.is_on(1):
            edits += 1
            with chance.choice(self.files).open("a") as file:
                file.write(f"\nChecked in round {edits}.\n")
            moving = moving.rename(moving.with_stem(f"samovar-{edits}"))
            moving.write_text(f"# Descale the samovar\n\nRun `samovarctl descale --round {edits}`.\n")
        eventually("the last edit", lambda: f"--round {edits}`" in self.server.ask("descale the samovar")["answer"])
        return edits

    def memory(self) -> list[float]:
        """The median of each quarter of the run."""
        samples = []
        while self.is_on(0.25):
            samples.append(self.server.megabytes("VmRSS"))
        return [statistics.median(samples[len(samples) * n // 4 : len(samples) * (n + 1) // 4]) for n in range(4)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--docs", type=Path, default=Path(__file__).parent.parent / "kb")
    parser.add_argument("--questions", type=Path, help="as for `kb eval`; by default the files' names")
    parser.add_argument("--quick", action="store_true", help="20 seconds in place of ten minutes")
    args = parser.parse_args()
    questions = [f"What do I do about {file.stem}?" for file in args.docs.rglob("*.md")]
    if args.questions:
        questions = [json.loads(line)["question"] for line in args.questions.read_text().splitlines()]

    with scratch(args.binary) as folder:
        shutil.copytree(args.docs, folder.root / "kb", dirs_exist_ok=True)
        for file in (folder.root / "kb").rglob("*.md"):
            # Samples are no longer served once a real runbook stands beside them.
            file.write_bytes(file.read_bytes().replace(b"sample: true\n", b""))
        with folder.serving() as server, ThreadPoolExecutor(PEOPLE + 1) as threads:
            server.seconds_until("ready")
            load = Load(folder, server, questions, 20 if args.quick else 600)
            people, editor = threads.map(load.person, range(PEOPLE)), threads.submit(load.editor)
            quarters = load.memory()
            done = sum(people, collections.Counter[str]())
            print(f"{done.total()} requests, none failed: {dict(done)}; {editor.result()} rounds of edits")
            print(f"models {server.status()['models']}; peak {server.megabytes():.0f} MB")
        print("resident memory by quarter:", ", ".join(f"{megabytes:.0f} MB" for megabytes in quarters))
        assert (folder.root / "feedback.jsonl").read_text().count('"Voted":true') == done["vote"], "votes were lost"
        assert quarters[3] <= quarters[1] + SLACK_MEGABYTES, "memory keeps growing"


if __name__ == "__main__":
    main()
