#!/usr/bin/env python3
"""Start-up, answers, edits and memory on a corpus of any size.

    bench/scale.py target/release/kb ROOT QUESTIONS.jsonl [--no-wait]

ROOT holds the documents in kb/; one file is added there and removed again. With no ROOT/.kb the start is cold.
"""

import argparse
import json
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from served import Server, milliseconds, serving


def spread(times: list[float]) -> str:
    return f"median {statistics.median(times):.1f} ms, 95th percentile {statistics.quantiles(times, n=20)[-1]:.1f} ms"


def time_edits(server: Server, file: Path) -> list[float]:
    def edit(number: int) -> None:
        file.write_text(f"# Descale the samovar\nRun samovarctl descale --round {number}.\n")
        while f"--round {number}." not in server.ask("How do I descale the samovar?")["answer"]:
            time.sleep(0.005)

    try:
        return [milliseconds(edit, number) for number in range(20)]
    finally:
        file.unlink()


def time_crowd(server: Server, questions: list[str]) -> None:
    page = next(source["url"] for question in questions for source in server.ask(question)["related"])
    with ThreadPoolExecutor(32) as people:
        asked = [people.submit(milliseconds, server.ask, question) for question in questions * 3]
        pages = []
        while not asked[-1].done():
            pages.append(milliseconds(server.call, page))
            time.sleep(0.01)
    print(f"32 people at once: {spread([one.result() for one in asked])}; a document page meanwhile: {spread(pages)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("binary", "root", "questions"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--no-wait", action="store_true", help="do not wait for every vector")
    args = parser.parse_args()
    questions = [json.loads(line)["question"] for line in args.questions.read_text().splitlines()][:200]

    with serving(args.binary, args.root) as server:
        print(f"searchable after {server.seconds_until('searchable'):.2f} s, {server.status()['documents']} documents")
        if not server.status()["ready"]:
            print("answers while vectors fill in:", spread([milliseconds(server.ask, one) for one in questions[::2]]))
        if not args.no_wait:
            print(f"ready after {server.seconds_until('ready'):.1f} s, {server.status()['vectors']['total']} passages")
            print("answers:", spread([milliseconds(server.ask, one) for one in questions]))
        print("from an edit to its answer:", spread(time_edits(server, args.root / "kb/samovar.md")))
        time_crowd(server, questions)
        print(f"peak memory {server.megabytes():.0f} MB")
    with serving(args.binary, args.root) as server:
        print(f"warm start: searchable after {server.seconds_until('searchable'):.2f} s")
        if args.no_wait:
            return
        print(f"warm start: ready after {server.seconds_until('ready'):.2f} s")

    def ask_afresh(question: str) -> None:
        command = [args.binary, "-C", args.root, "ask", "--no-record", "--", question]
        if subprocess.run(command, capture_output=True, check=False).returncode > 1:
            raise SystemExit(f"kb ask failed on {question!r}")

    print("a fresh `kb ask`:", spread([milliseconds(ask_afresh, one) for one in questions[:20]]))


if __name__ == "__main__":
    main()
