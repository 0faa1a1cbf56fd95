#!/usr/bin/env python3
"""Times each command, hook, route and MCP tool, as a table with a column for each folder of documents.

    bench/timings.py target/release/kb RUNBOOKS TEN_TIMES_THE_RUNBOOKS

It works on copies. Each gets as many lines of feedback as it has documents, and a note and an alert for every tenth.
Each figure is elapsed time, the least of a few runs but for what can be done only once. Models that write answers are
scripted and reply at once, so their rows show what `kb` adds.
"""

import argparse
import json
import re
import shutil
import subprocess
import urllib.parse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import provider
from scratch import Folder, save_draft, scratch, send, tool, vote
from served import Server, milliseconds, serving

Timings = Iterator[tuple[str, float]]
PAGES = ["/", "/status", "/metrics", "/static/base.css", "/kb/", "/kb/?find=disk", "/gaps", "/gaps.csv"]
PAGES += ["/gaps.md", "/lessons", "/drafts", "/sources"]
TOKEN = "only-for-these-timings-0123456789"
QUESTION = "The disk of the database primary is nearly full, what do I do?"


def command(folder: Folder, *arguments: str, stdin: str = "", runs: int = 3, codes: tuple[int, ...] = (0, 1)) -> float:
    def once() -> None:
        done = folder.run(*arguments, stdin=stdin)
        assert done.returncode in codes, done

    return min(milliseconds(once) for _ in range(runs))


def request(server: Server, how: Any, *arguments: Any, runs: int = 7, **named: Any) -> float:
    def once() -> None:
        status, text = how(server, *arguments, **named)
        assert status < 300 and '"isError":true' not in text, (arguments, status, text)

    return min(milliseconds(once) for _ in range(runs))


def first_tool_call(folder: Folder) -> None:
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "timings", "version": "1"}}
    search = {"name": "search", "arguments": {"query": QUESTION}}
    arguments, pipe = [str(folder.binary), "-C", str(folder.root), "mcp"], subprocess.PIPE
    with subprocess.Popen(arguments, env=folder.env, stdin=pipe, stdout=pipe, text=True) as server:
        assert server.stdin and server.stdout
        for method, params in (("initialize", hello), ("tools/call", search)):
            call = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
            print(json.dumps(call), file=server.stdin, flush=True)
            assert not json.loads(server.stdout.readline())["result"].get("isError")


def commands(folder: Folder, titles: list[str]) -> Timings:
    questions = folder.top / "questions.jsonl"
    questions.write_text("".join(json.dumps({"question": title}) + "\n" for title in titles[:40]))
    with folder.serving() as server:
        yield "`kb serve`, until searchable", 1000 * server.seconds_until("searchable")
        yield "`kb serve`, until every vector is in", 1000 * server.seconds_until("ready")
    yield "`kb search`", command(folder, "search", "disk")
    yield "`kb ask`", command(folder, "ask", "--no-record", QUESTION)
    yield "`kb eval`, 40 questions", command(folder, "eval", str(questions), runs=1)
    yield "`kb init`", command(folder, "init", runs=1)
    yield "`kb mcp`, from its start to a `search`", min(milliseconds(first_tool_call, folder) for _ in range(3))
    yield "`kb gaps`, the first", command(folder, "gaps", runs=1)
    for line in ("gaps", "check", "lessons", "draft --list", "audit", "trust", "note", "completions bash"):
        yield f"`kb {line}`", command(folder, *line.split(), runs=2)
    yield "`kb forget`", command(folder, "forget", json.loads(folder.output("gaps", "--json"))[-1]["id"], runs=1)


def hooks(folder: Folder, page: str) -> Timings:
    def hook(event: str, name: str = "", code: int = 0, **fields: Any) -> float:
        call = {"session_id": "timed", "cwd": str(folder.root), "tool_name": name, **fields}
        return command(folder, "hook", event, stdin=json.dumps(call), runs=7, codes=(code,))

    text = "Drain the broker before any restart.\n" * 280
    (folder.root / "notes.md").write_text(text)
    write = {"file_path": "notes.md", "content": text}
    yield "`session-start`", hook("session-start", source="startup")
    yield "`pre-tool-use`, a read", hook("pre-tool-use", "Read", tool_input={"file_path": page})
    yield "`pre-tool-use`, a pipeline", hook("pre-tool-use", "Bash", tool_input={"command": "grep -rl disk kb | sort"})
    yield "`pre-tool-use`, a block", hook("pre-tool-use", "Write", 2, tool_input={**write, "file_path": page})
    yield "`pre-tool-use`, a 10 kB write", hook("pre-tool-use", "Write", tool_input=write)
    yield "`post-tool-use`, a 10 kB write", hook("post-tool-use", "Write", tool_input=write)
    yield "`post-tool-use`, a 10 kB web page", hook("post-tool-use", "WebFetch", tool_input={}, tool_response=text)
    yield "`post-tool-batch`", hook("post-tool-batch", tool_calls=[{"tool_name": "Write", "tool_input": write}])
    yield "`stop`", hook("stop")
    folder.git(folder.root, "add", "notes.md")
    yield "`pre-commit`, one file", hook("pre-commit")


def routes(server: Server, page: str, gap: str, alerts: list[str]) -> Timings:
    firing = {"status": "firing", "alerts": [{"labels": {"alertname": name}} for name in alerts]}
    yield "`POST /ask`", request(server, send, "/ask", {"question": QUESTION, "record": False})
    yield "`GET /?q=`", request(server, send, "/?q=" + urllib.parse.quote(QUESTION))
    yield "`GET /kb/<path>`", request(server, send, "/" + urllib.parse.quote(page))
    yield "`GET /drafts/new`", request(server, send, f"/drafts/new?gap={gap}")
    for path in PAGES:
        yield f"`GET {path}`", request(server, send, path)
    yield "MCP `search`", request(server, tool, "search", query=QUESTION)
    yield "MCP `outline`", request(server, tool, "outline", path=page)
    yield "MCP `read`", request(server, tool, "read", path=page)
    yield "MCP `grep`, with no match", request(server, tool, "grep", pattern="samovarctl")
    yield "MCP `ask`", request(server, tool, "ask", question=QUESTION, record=False)
    yield "`POST /feedback`", request(server, vote, QUESTION)
    drafts = []
    text = "# Descale the samovar\n\nTell the channel first, and then run `samovarctl descale` on the bastion.\n"
    yield (
        "Opening and saving a draft",
        milliseconds(lambda: drafts.append(save_draft(server, gap, "kb/manual/s.md", text))),
    )
    yield "Approving it", request(server, send, drafts[0][0], form=drafts[0][1], runs=1)
    yield "`POST /alerts`", request(server, send, "/alerts", firing)
    yield "`GET /alerts`", request(server, send, "/alerts")


def buttons(server: Server, page: str, gaps: list[str]) -> Timings:
    """Each is timed with the page that it leads to."""
    lesson = {"question": "Who descales the samovar?", "section": "/" + urllib.parse.quote(page)}
    choice = urllib.parse.urlencode({"question": lesson["question"], "path": page})
    yield "`GET /lessons/new`", request(server, send, f"/lessons/new?{choice}")
    yield "Teaching a lesson", request(server, send, "/lessons", form=lesson, runs=1)
    undo = re.findall(r"/lessons/[^/\"]+/undo", send(server, "/lessons")[1])[0]
    yield "Undoing it", request(server, send, undo, form={}, runs=1)
    yield "Dismissing a gap", request(server, send, f"/gaps/{gaps[0]}", form={"decision": "dismiss"}, runs=1)
    yield "Merging two", request(server, send, "/gaps/merge", form=[("id", gap) for gap in gaps[1:3]], runs=1)
    yield "Previewing a draft", request(server, send, "/drafts/preview", form={"path": page, "text": "# Samovar"})


def engines(folder: Folder) -> Timings:
    folder.env = provider.start(folder.env["HOME"]) | {"KB_TOKEN": TOKEN}
    for engine in ("api", "claude"):
        with serving(folder.binary, folder.root, "--engine", engine, env=folder.env) as server:
            server.token = TOKEN
            server.seconds_until("ready")
            yield f"`POST /ask`, `{engine}` engine", min(milliseconds(server.ask, QUESTION) for _ in range(3))
            if engine == "api":
                yield "`GET /trace/<id>`", request(server, send, "/trace/" + server.ask(QUESTION)["id"])
                yield "`POST /sign-in`", request(server, send, "/sign-in", form={"token": TOKEN, "next": "/"})


def measure(folder: Folder, docs: Path) -> Timings:
    shutil.copytree(docs, folder.root / "kb/manual", dirs_exist_ok=True)
    files = sorted((folder.root / "kb").rglob("*.md*"), key=lambda file: (file.stat().st_size, file))
    page = files[len(files) // 2].relative_to(folder.root).as_posix()
    titles = [f"Why does {file.name.split('.')[0].replace('-', ' ')} fail in {file.parent.name}?" for file in files]
    votes = ({"Question": title, "Answer": "NOT_IN_KB: nothing", "Helpful": False} for title in titles)
    (folder.root / "config.toml").write_text("[alerts]\n")
    folder.commit(folder.root)
    folder.output("trust")
    (folder.root / "feedback.jsonl").write_text("".join(json.dumps(one) + "\n" for one in votes))
    for title in titles[::10]:
        folder.output("note", title)
    yield "Documents", len(files)
    yield from commands(folder, titles)
    yield from hooks(folder, page)
    gaps = [gap["id"] for gap in json.loads(folder.output("gaps", "--json"))]
    with folder.serving() as server:
        server.seconds_until("ready")
        yield from routes(server, page, gaps[0], titles[::10])
        yield from buttons(server, page, gaps[1:])
    yield from engines(folder)
    with scratch(folder.binary) as reader:
        yield "`kb samples`", command(reader, "samples", runs=1)
        reader.add_source(folder.root)
        yield "`kb sync` of all of it from git", command(reader, "sync", runs=1)
        yield "`kb sync`, with no change", command(reader, "sync", runs=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("docs", type=Path, nargs="+")
    args = parser.parse_args()
    rows: dict[str, list[str]] = {}
    try:
        for docs in args.docs:
            with scratch(args.binary) as folder:
                for name, figure in measure(folder, docs):
                    rows.setdefault(name, []).append(f"{figure:,.{int(figure < 10)}f}")
    finally:
        print("\n".join(f"| {name} | {' | '.join(figures)} |" for name, figures in rows.items()))


if __name__ == "__main__":
    main()
