"""Measures gap grouping and lessons through the real binary.

    python3 bench/loop.py KB CORPORA WORK groups|lessons NAME...

CORPORA is laid out as corpora.toml says. WORK gets a root for each corpus, whose index is kept between runs.
"""

import itertools
import json
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from served import HTTP, Server, serving

BENCH = Path(__file__).parent


def read(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def groups(binary: Path, root: Path, docs: Path, questions: list[Any]) -> Counter[str]:
    label = {q["question"].strip(): q["group"] for q in questions if q.get("group")}
    lines = (json.dumps({"Question": text, "Answer": "NOT_IN_KB: x", "Helpful": False}) + "\n" for text in label)
    (root / "feedback.jsonl").write_text("".join(lines))
    gaps = json.loads(subprocess.check_output([binary, "-C", root, "--docs", docs, "gaps", "--json", "--all"]))
    joined = [pair for gap in gaps for pair in itertools.combinations(gap["questions"], 2)]
    pairs = sum(a == b for a, b in itertools.combinations(label.values(), 2))
    return Counter(pairs=pairs, joined=len(joined), right=sum(label.get(a) == label.get(b) for a, b in joined))


def lessons(binary: Path, root: Path, docs: Path, questions: list[Any]) -> Counter[str]:
    by_id = {q["id"]: q for q in questions}
    cases = [case for case in read(BENCH / "lessons.jsonl") if case["taught"] in by_id]
    taught = [by_id[case["taught"]] for case in cases]
    asked = [("rewordings", text, by_id[case["taught"]]["gold"]) for case in cases for text in case["rewordings"]]
    asked += [("near misses", text, []) for case in cases for text in case["near_misses"]]
    asked += [("taught" if q in taught else "others", q["question"], q["gold"]) for q in questions]
    counts = Counter(kind for kind, _, _ in asked)
    with serving(binary, root, "--docs", str(docs)) as server:
        server.seconds_until("ready")
        counts.update(f"{kind} right before" for kind, text, gold in asked if is_right(server, text, gold))
        for question in taught:
            form = {"question": question["question"], "section": section_of(server, question["evidence_at"][0])}
            HTTP.open(f"{server.url}/lessons", urlencode(form).encode()).close()
        counts.update(f"{kind} right after" for kind, text, gold in asked if is_right(server, text, gold))
    return counts


def is_right(server: Server, question: str, gold: list[str]) -> bool:
    sources = server.ask(question)["sources"]
    return sources[0]["path"].removeprefix("kb/") in gold if sources else not gold


def section_of(server: Server, evidence: Any) -> str:
    """The last section that starts at or before the evidence, of those that the page offers."""
    page = server.call("/lessons/new?" + urlencode({"question": "x", "path": f"kb/{evidence['path']}"})).decode()
    offered = re.findall(r'name="section" value="([^"]+)" data-line="(\d+)"', page)
    return str(([address for address, line in offered if int(line) <= evidence["line"]] or [offered[0][0]])[-1])


def main(binary: str, corpora: str, work: str, what: str, *names: str) -> None:
    measure = {"groups": groups, "lessons": lessons}[what]
    total: Counter[str] = Counter()
    for name in names:
        root = Path(work, name)
        root.mkdir(parents=True, exist_ok=True)
        for left in (".kb/state", ".kb/cache/gaps"):
            shutil.rmtree(root / left, ignore_errors=True)
        total += measure(Path(binary), root, Path(corpora, name, "kb"), read(BENCH / "questions" / f"{name}.jsonl"))
    print(dict(sorted(total.items())))
    if what == "groups":
        print(f"pairwise F1 {2 * total['right'] / (total['pairs'] + total['joined']):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
