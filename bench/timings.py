#!/usr/bin/env python3
"""Times each command, hook, route and MCP tool, as a table with a column for each folder of documents.

    KB_MODELS=off bench/timings.py target/release/kb RUNBOOKS TEN_TIMES_THE_RUNBOOKS

It works on copies. Each gets as many lines of feedback as it has documents, and a note and an alert for every tenth.
Commands and hooks are given in CPU time, their git included; routes and tools in elapsed time. Each figure is the
least of a few runs, but for what can be done only once.
"""

import argparse
import json
import resource
import shutil
import urllib.parse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scratch import Folder, save_draft, scratch, send, tool, vote
from served import Server, milliseconds

Timings = Iterator[tuple[str, float]]
PAGES = ["/", "/status", "/metrics", "/kb/", "/kb/?find=disk", "/gaps", "/gaps.csv", "/lessons", "/drafts", "/sources"]
QUESTION = "The disk of the database primary is nearly full, what do I do?"


def cpu(folder: Folder, *arguments: str, stdin: str = "", runs: int = 3, codes: tuple[int, ...] = (0, 1)) -> float:
    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) * 1000

    def once() -> float:
        before, done = used(), folder.run(*arguments, stdin=stdin)
        assert done.returncode in codes, done
        return used() - before

    return min(once() for _ in range(runs))


def commands(folder: Folder, titles: list[str]) -> Timings:
    questions = folder.top / "questions.jsonl"
    questions.write_text("".join(json.dumps({"question": title}) + "\n" for title in titles[:40]))
    yield "`kb search`, building the index", cpu(folder, "search", "disk", runs=1)
    yield "`kb search`", cpu(folder, "search", "disk")
    yield "`kb ask`", cpu(folder, "ask", "--no-record", QUESTION)
    yield "`kb eval`, 40 questions", cpu(folder, "eval", str(questions), runs=1)
    yield "`kb init`", cpu(folder, "init", runs=1)
    for command in ("gaps", "check", "lessons", "draft --list", "audit", "trust", "note"):
        yield f"`kb {command}`", cpu(folder, *command.split(), runs=2)
    yield "`kb forget`", cpu(folder, "forget", json.loads(folder.output("gaps", "--json"))[-1]["id"], runs=1)


def hooks(folder: Folder, page: str) -> Timings:
    def hook(event: str, name: str = "", code: int = 0, **fields: Any) -> float:
        call = {"session_id": "timed", "cwd": str(folder.root), "tool_name": name, **fields}
        return cpu(folder, "hook", event, stdin=json.dumps(call), runs=7, codes=(code,))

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
    def least(request: Any, *arguments: Any, runs: int = 7, **named: Any) -> float:
        def once() -> None:
            status, text = request(server, *arguments, **named)
            assert status < 300 and '"isError":true' not in text, (arguments, status, text)

        return min(milliseconds(once) for _ in range(runs))

    firing = {"status": "firing", "alerts": [{"labels": {"alertname": name}} for name in alerts]}
    yield "`GET /gaps`, the first", least(send, "/gaps", runs=1)
    yield "`POST /ask`", least(send, "/ask", {"question": QUESTION, "record": False})
    yield "`GET /?q=`", least(send, "/?q=" + urllib.parse.quote(QUESTION))
    yield "`GET /kb/<path>`", least(send, "/" + urllib.parse.quote(page))
    yield "`GET /drafts/new`", least(send, f"/drafts/new?gap={gap}")
    for path in PAGES:
        yield f"`GET {path}`", least(send, path)
    yield "MCP `search`", least(tool, "search", query=QUESTION)
    yield "MCP `outline`", least(tool, "outline", path=page)
    yield "MCP `read`", least(tool, "read", path=page)
    yield "MCP `grep`, with no match", least(tool, "grep", pattern="samovarctl")
    yield "MCP `ask`", least(tool, "ask", question=QUESTION, record=False)
    yield "`POST /feedback`", least(vote, QUESTION)
    drafts = []
    text = "# Descale the samovar\n\nTell the channel first, and then run `samovarctl descale` on the bastion.\n"
    yield (
        "Opening and saving a draft",
        milliseconds(lambda: drafts.append(save_draft(server, gap, "kb/manual/s.md", text))),
    )
    yield "Approving it", least(send, drafts[0][0], form=drafts[0][1], runs=1)
    yield "`POST /alerts`", least(send, "/alerts", firing)
    yield "`GET /alerts`", least(send, "/alerts")


def measure(folder: Folder, docs: Path) -> Timings:
    shutil.copytree(docs, folder.root / "kb/manual", dirs_exist_ok=True)
    files = sorted((folder.root / "kb").rglob("*.md"), key=lambda file: (file.stat().st_size, file))
    page = files[len(files) // 2].relative_to(folder.root).as_posix()
    titles = [f"Why does {file.stem.replace('-', ' ')} fail in {file.parent.name}?" for file in files]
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
    gap = json.loads(folder.output("gaps", "--json"))[0]["id"]
    with folder.serving() as server:
        server.seconds_until("ready")
        yield from routes(server, page, gap, titles[::10])
    with scratch(folder.binary) as reader:
        reader.add_source(folder.root)
        yield "`kb sync` of all of it from git", cpu(reader, "sync", runs=1)
        yield "`kb sync`, with no change", cpu(reader, "sync", runs=1)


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
