#!/usr/bin/env python3
"""How often a model engine's first request holds the evidence, and the bytes that it sends beside the plain flow's.

    bench/first_request.py target/release/kb CORPUS...

A corpus is a folder with kb/, and questions.jsonl unless bench/questions has a file of its name. Every request goes to
a scripted API on loopback, which answers at once if it has the evidence, and otherwise searches and reads the right
file first. The plain flow is the Claude Code CLI with its default tools: one grep, then the right file and two near
ones read whole in a single turn.
"""

import argparse
import contextlib
import http.server
import json
import os
import re
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from served import serving

BENCH = Path(__file__).resolve().parent
CLAUDE = BENCH.parent / "tests/node/node_modules/.bin/claude"

Json = dict[str, Any]
Env = dict[str, str]
# For each turn, the name and arguments of each tool call.
Turns = list[list[tuple[str, Json]]]


class Api(http.server.BaseHTTPRequestHandler):
    """Makes the tool calls of `turns`, then ends the run. A first request with any of `evidence` ends it at once."""

    requests: ClassVar[list[bytes]] = []
    turns: ClassVar[Turns] = []
    evidence: ClassVar[list[str]] = []

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        if "count_tokens" in self.path:  # The CLI sizes up long files; no model reads these, so they are not counted.
            return self.reply("application/json", json.dumps({"input_tokens": len(body) // 4}))
        Api.requests.append(body)
        turn = len(Api.requests)
        if turn == 1 and holds_any(body, Api.evidence):
            Api.turns = []
        calls = Api.turns[turn - 1] if turn <= len(Api.turns) else []
        blocks = [
            (
                {"type": "tool_use", "id": f"t{turn}_{at}", "name": name, "input": {}},
                {"type": "input_json_delta", "partial_json": json.dumps(arguments)},
            )
            for at, (name, arguments) in enumerate(calls)
        ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": "NOT_IN_KB: scripted"})]
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"m{turn}", "role": "assistant", "model": "m", "content": [], "usage": usage}
        events: list[tuple[str, Json]] = [("message_start", {"message": message})]
        for index, (block, delta) in enumerate(blocks):
            events += [
                ("content_block_start", {"index": index, "content_block": block}),
                ("content_block_delta", {"index": index, "delta": delta}),
                ("content_block_stop", {"index": index}),
            ]
        events += [
            ("message_delta", {"delta": {"stop_reason": "tool_use" if calls else "end_turn"}, "usage": usage}),
            ("message_stop", {}),
        ]
        frames = [f"event: {kind}\ndata: {json.dumps({'type': kind, **rest})}\n\n" for kind, rest in events]
        self.reply("text/event-stream", "".join(frames))

    def reply(self, content_type: str, text: str) -> None:
        self.send_response(200)
        self.send_header("content-type", content_type)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_: object) -> None:
        pass


def answerable_questions(corpus: Path) -> Iterator[Json]:
    own = corpus / "questions.jsonl"
    file = own if own.exists() else BENCH / "questions" / f"{corpus.name}.jsonl"
    for question in map(json.loads, file.read_text().splitlines()):
        for place in question.get("evidence_at", []):
            line = (corpus / "kb" / place["path"]).read_text().split("\n")[place["line"] - 1]
            question.setdefault("evidence", []).append(line[slice(*place.get("columns", [None]))])
        if question["kind"] == "answerable":
            yield question


def strings(value: object) -> str:
    if isinstance(value, (dict, list)):
        return " ".join(map(strings, value.values() if isinstance(value, dict) else value))
    return str(value)


def holds_any(request: bytes, evidence: list[str]) -> bool:
    text = " ".join(strings(json.loads(request)).split())
    return any(" ".join(span.split()) in text for span in evidence)


@contextlib.contextmanager
def scripted(turns: Turns, unless: list[str]) -> Iterator[list[bytes]]:
    """Gathers the requests of one run."""
    Api.requests, Api.turns, Api.evidence = [], turns, unless
    yield Api.requests
    assert len(Api.requests) == len(Api.turns) + 1, "a run did not follow its script"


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
    assert CLAUDE.exists(), "run tests/run once, which installs the pinned Claude Code CLI"
    api = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Api)
    threading.Thread(target=api.serve_forever, daemon=True).start()
    rows: dict[tuple[str, str], list[tuple[int, ...]]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        env = {name: value for name, value in os.environ.items() if name in ("KB_MODELS", "HF_HUB_CACHE")}
        env |= {
            "HOME": scratch,
            "PATH": f"{CLAUDE.parent}{os.pathsep}{os.environ['PATH']}",
            "HF_HOME": os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface")),
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{api.server_port}",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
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
