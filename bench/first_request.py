#!/usr/bin/env python3
"""How often a model engine's first request holds the evidence, and the bytes that it sends beside the plain flow's.

    bench/first_request.py target/release/kb CORPUS...

A corpus is a folder with kb/, and questions.jsonl unless bench/questions has a file of its name. Every request goes to
a scripted API on loopback, which answers at once if it has the evidence, and otherwise searches and reads the right
file first. The plain flow is the Claude Code CLI with its default tools: one grep, then the right file and two near
ones read whole in a single turn.
"""

import argparse
import http.server
import json
import os
import re
import shutil
import subprocess
import tempfile
import threading
import time
import urllib.request
from pathlib import Path

BENCH = Path(__file__).resolve().parent
CLAUDE = BENCH.parent / "tests/node/node_modules/.bin/claude"
HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Api(http.server.BaseHTTPRequestHandler):
    """Asks `script` for each turn's tool calls, and ends the run when there are none."""

    requests, script = [], None

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        if "count_tokens" in self.path:  # The CLI sizes up long files; no model reads these, so they are not counted.
            return self.reply("application/json", json.dumps({"input_tokens": len(body) // 4}))
        Api.requests.append(body)
        turn, turns = len(Api.requests), Api.script(Api.requests[0])
        calls = turns[turn - 1] if turn <= len(turns) else []
        blocks = [
            ({"type": "tool_use", "id": f"t{turn}_{at}", "name": name, "input": {}},
             {"type": "input_json_delta", "partial_json": json.dumps(arguments)})
            for at, (name, arguments) in enumerate(calls)
        ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": "NOT_IN_KB: scripted"})]
        usage = {"input_tokens": 1, "output_tokens": 1}
        events = [("message_start", {"message": {"id": f"m{turn}", "role": "assistant", "model": "m", "content": [], "usage": usage}})]
        for index, (block, delta) in enumerate(blocks):
            events += [("content_block_start", {"index": index, "content_block": block}),
                       ("content_block_delta", {"index": index, "delta": delta}), ("content_block_stop", {"index": index})]
        events += [("message_delta", {"delta": {"stop_reason": "tool_use" if calls else "end_turn"}, "usage": usage}), ("message_stop", {})]
        frames = [f"event: {kind}\ndata: {json.dumps({'type': kind, **rest})}\n\n" for kind, rest in events]
        self.reply("text/event-stream", "".join(frames))

    def reply(self, content_type, text):
        self.send_response(200)
        self.send_header("content-type", content_type)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def answerable_questions(corpus):
    own = corpus / "questions.jsonl"
    file = own if own.exists() else BENCH / "questions" / f"{corpus.name}.jsonl"
    for question in map(json.loads, file.read_text().splitlines()):
        for place in question.get("evidence_at", []):
            line = (corpus / "kb" / place["path"]).read_text().split("\n")[place["line"] - 1]
            question.setdefault("evidence", []).append(line[slice(*place.get("columns", [None]))])
        if question["kind"] == "answerable":
            yield question


def strings(value):
    if isinstance(value, (dict, list)):
        return " ".join(map(strings, value.values() if isinstance(value, dict) else value))
    return str(value)


def holds_evidence(request, question):
    text = " ".join(strings(json.loads(request)).split())
    return any(" ".join(span.split()) in text for span in question["evidence"])


def sent(script, run):
    Api.requests, Api.script = [], script
    result = run()
    assert len(Api.requests) == len(script(Api.requests[0])) + 1, "a run did not follow its script"
    return result, Api.requests


def fetch(url, body=None):
    request = urllib.request.Request(url, body and json.dumps(body).encode(), {"content-type": "application/json"})
    return json.load(HTTP.open(request))


def through_kb(args, engine, corpus, questions, root, env):
    """Yields the answer and the requests for each question."""
    command = [args.kb, "-C", root, "serve", "--docs", corpus / "kb", "--port", "0", "--engine", engine]
    server = subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    try:
        url, prefix = server.stdout.readline().strip(), "mcp__kb__" if engine == "claude" else ""
        while not (status := fetch(url + "/status"))["ready"]:
            time.sleep(0.5)
        assert status["models"] == "ready" or env.get("KB_MODELS") == "off", status
        for question in questions:
            detour = [[(prefix + "search", {"query": question["question"]})], [(prefix + "read", {"path": "kb/" + question["gold"][0]})]]
            yield sent(lambda first: [] if holds_evidence(first, question) else detour,
                       lambda: fetch(url + "/ask", {"question": question["question"], "record": False}))
    finally:
        server.terminate()
        server.wait()


def plain_bytes(question, answer, folder, env):
    files = list(dict.fromkeys(["kb/" + question["gold"][0]] + [source["path"] for source in answer["related"]]))[:3]
    word = max(re.findall(r"\w+", question["question"]), key=len)
    turns = [[("Grep", {"pattern": word, "path": "kb"})], [("Read", {"file_path": str(folder / file)}) for file in files]]
    command = [CLAUDE, "-p", "--no-session-persistence", "--allowedTools", "Read,Grep,Glob"]
    prompt = f"Answer from kb/: {question['question']}".encode()
    _, requests = sent(lambda _: turns, lambda: subprocess.run(command, input=prompt, cwd=folder, env=env, capture_output=True))
    return sum(map(len, requests))


def main():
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
    rows = {}
    with tempfile.TemporaryDirectory() as scratch:
        env = {name: value for name, value in os.environ.items() if name in ("KB_MODELS", "HF_HUB_CACHE")}
        env |= {
            "HOME": scratch, "PATH": f"{CLAUDE.parent}{os.pathsep}{os.environ['PATH']}",
            "HF_HOME": os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface")),
            "ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{api.server_port}",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        for corpus in args.corpora:
            questions = list(answerable_questions(corpus))
            root, copy, plain = (args.keep or Path(scratch)) / corpus.name, Path(scratch) / "plain" / corpus.name, {}
            root.mkdir(parents=True, exist_ok=True)
            shutil.copytree(corpus / "kb", copy / "kb")
            for engine in args.engine or ["api", "claude"]:
                for question, (answer, requests) in zip(questions, list(through_kb(args, engine, corpus, questions, root, env))):
                    if not args.no_plain and question["id"] not in plain:
                        plain[question["id"]] = plain_bytes(question, answer, copy, env)
                    row = (len(requests) == 1, len(requests[0]), sum(map(len, requests)), plain.get(question["id"], 0))
                    for name in (corpus.name, "(all)"):
                        rows.setdefault((engine, name), []).append(row)
    print("engine  corpus        evidence first    first request   all requests     plain flow   share")
    for (engine, name), results in sorted(rows.items()):
        count, (found, first, total, plain) = len(results), map(sum, zip(*results))
        share = f"{total / plain:.1%}" if plain else ""
        print(f"{engine:8}{name:14}{found:3}/{count:<4}{found / count:6.1%}{first // count:15,} B{total // count:13,} B{plain // count:13,} B{share:>8}")


if __name__ == "__main__":
    main()
