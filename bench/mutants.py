"""Runbooks and questions, cut and spliced at random. None may make `kb` panic or fail."""

import json
import random
import urllib.parse
from pathlib import Path

from scratch import Folder, send, tool, vote

MARKUP = r"""``` ~~~ ` ** _ [ ]( ) ![ [^a] [a]: | |-| # > \ & &#0; <!-- --> <div> </div> <br> <pre> <table><tr><td> <a
    --- +++ :::note ::: !!! [!NOTE] {{< >}} {% %} <%= %> {#a} (kb/a.md) %ff ../ https:// ' " $( password="""
SPLICES = [
    *MARKUP.split(),
    *["\n", "\n\n", "\r", "\t", "    ", "\n1. ", "\n- ", "\n## ", "\n===\n", "\n```\n", "\n> ", "\n!!! note\n"],
    *["é", "İ", "ß", "ﬃ", "日本", "👩\u200d💻", "e\u0301", "\u00a0", "\u2028", "\u202e", "\ufeff", "\x1b[31m", "\x0b"],
]


def mutate(text: str) -> str:
    for _ in range(random.randint(1, 4 + len(text) // 100)):
        at, other = random.randint(0, len(text)), random.randint(0, len(text))
        splice = random.choice([random.choice(SPLICES) * random.randint(1, 3), text[other : other + 30]])
        text = text[:at] + splice + text[at + random.choice([0, 0, 1, 20]) :]
    return text


def mutated_input(folder: Folder, docs: Path, count: int) -> str:
    originals, texts = sorted(docs.rglob("*.md")), {}
    for number in range(count):
        path = f"kb/manual/{number}.{random.choice(['md', 'md', 'md', 'mdx', 'txt', 'html'])}"
        texts[path] = mutate(random.choice(originals).read_text()[:4000].replace("sample: true", ""))
        (folder.root / path).write_text(texts[path])
    with folder.serving() as server:
        server.seconds_until("searchable")
        assert not [file for file in server.status()["skipped"] if "a fault in kb" in file["reason"]], server.status()
        for path, text in texts.items():
            question = "How " + mutate(random.choice(text.split("\n\n"))[:200])
            replies = [
                send(server, f"/{path}?lines={random.randrange(40)}-{random.randrange(80)}"),
                send(server, "/?q=" + urllib.parse.quote(question)),
                tool(server, "read", path=path, lines=f"{random.randrange(40)}-{random.randrange(80)}"),
                tool(server, "outline", path=path),
                tool(server, "grep", pattern=question[4:12]),
                vote(server, question),
            ]
            for status, reply in replies:
                assert status < 500 and "panicked" not in reply, (status, reply, question, text)
        assert send(server, "/gaps")[0] == 200
    assert folder.run("check").returncode < 2
    for text in list(texts.values())[::10]:
        call = {"tool_name": "Bash", "tool_input": {"command": text[-600:]}}
        verdict = folder.run("hook", "pre-tool-use", stdin=json.dumps(call))
        assert verdict.returncode in (0, 2) and "panicked" not in verdict.stderr, verdict
    return f"{count} documents indexed, opened, checked and asked about"
