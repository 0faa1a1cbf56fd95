#!/usr/bin/env python3
"""How often a model engine's first request holds the evidence, and the bytes that it sends beside the plain flow's.

    bench/first_request.py target/release/kb CORPUS...

A corpus is a folder with kb/, and questions.jsonl unless bench/questions has a file of its name. Every request goes to
a scripted API on loopback, which answers at once if it has the evidence, and otherwise searches and reads the right
file first. The plain flow is the Claude Code CLI with its default tools: one grep, then the right file and two near
ones read whole in a single turn.
"""

import argparse
import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import provider
from provider import CLAUDE, Env, Json, scripted
from served import serving

BENCH = Path(__file__).resolve().parent


def answerable_questions(corpus: Path) -> Iterator[Json]:
    own = corpus / "questions.jsonl"
    file = own if own.exists() else BENCH / "questions" / f"{corpus.name}.jsonl"
    for question in map(json.loads, file.read_text().splitlines()):
        for place in question.get("evidence_at", []):
            line = (corpus / "kb" / place["path"]).read_text().split("\n")[place["line"] - 1]
            question.setdefault("evidence", []).append(line[slice(*place.get("columns", [None]))])
        if question["kind"] == "answerable":
            yield question


def through_kb(kb: Path, engine: str, corpus: Path, root: Path, env: Env) -> Iterator[tuple[Json, Json, list[bytes]]]:
    """Yields each question with its answer and its requests."""
    prefix = "mcp__kb__" if engine == "claude" else ""
    with serving(kb, root, "--docs", str(corpus / "kb"), "--engine", engine, env=env) as server:
        server.seconds_until("ready")
        assert server.status()["models"] == "ready" or env.get("KB_MODELS") == "off", server.status()
        for question in answerable_questions(corpus):
            search = (prefix + "search", {"query": question["question"]})
            read = (prefix + "read", {"path": "kb/" + question["gold"][0]})
            with scripted([[search], [read]], unless=question["evidence"]) as requests:
                answer = server.ask(question["question"])
            yield question, answer, requests


def plain_bytes(question: Json, answer: Json, folder: Path, env: Env) -> int:
    files = list(dict.fromkeys(["kb/" + question["gold"][0]] + [source["path"] for source in answer["related"]]))[:3]
    word = max(re.findall(r"\w+", question["question"]), key=len)
    grep = ("Grep", {"pattern": word, "path": "kb"})
    reads = [("Read", {"file_path": str(folder / file)}) for file in files]
    command = [str(CLAUDE), "-p", "--no-session-persistence", "--allowedTools", "Read,Grep,Glob"]
    prompt = f"Answer from kb/: {question['question']}".encode()
    with scripted([[grep], reads], unless=[]) as requests:
        subprocess.run(command, input=prompt, cwd=folder, env=env, capture_output=True, check=False)
    return sum(map(len, requests))


def report(rows: dict[tuple[str, str], list[tuple[int, ...]]]) -> None:
    print("engine  corpus        evidence first    first request   all requests     plain flow   share")
    for (engine, name), results in sorted(rows.items()):
        count, (found, first, total, plain) = len(results), map(sum, zip(*results, strict=True))
        sizes = f"{first // count:15,} B{total // count:13,} B{plain // count:13,} B"
        share = f"{total / plain:.1%}" if plain else ""
        print(f"{engine:8}{name:14}{found:3}/{count:<4}{found / count:6.1%}{sizes}{share:>8}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kb", type=lambda path: Path(path).resolve())
    parser.add_argument("corpora", nargs="+", type=lambda path: Path(path).resolve())
    parser.add_argument("--engine", action="append", choices=["api", "claude"], help="default: both")
    parser.add_argument("--no-plain", action="store_true", help="skip the plain flow")
    parser.add_argument("--keep", type=Path, help="keep the indexes in this folder, for the next run")
    args = parser.parse_args()
    rows: dict[tuple[str, str], list[tuple[int, ...]]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        env = provider.start(scratch)
        for corpus in args.corpora:
            root, copy = (args.keep or Path(scratch)) / corpus.name, Path(scratch) / "plain" / corpus.name
            plain: dict[str, int] = {}
            root.mkdir(parents=True, exist_ok=True)
            shutil.copytree(corpus / "kb", copy / "kb")
            for engine in args.engine or ["api", "claude"]:
                for question, answer, requests in through_kb(args.kb, engine, corpus, root, env):
                    if not args.no_plain and question["id"] not in plain:
                        plain[question["id"]] = plain_bytes(question, answer, copy, env)
                    row = (len(requests) == 1, len(requests[0]), sum(map(len, requests)), plain.get(question["id"], 0))
                    for name in (corpus.name, "(all)"):
                        rows.setdefault((engine, name), []).append(row)
    report(rows)


if __name__ == "__main__":
    main()
