"""Measures gap grouping and lessons through the real binary: python3 bench/loop.py KB CORPORA WORK groups|lessons NAME...

CORPORA is laid out as corpora.toml says. WORK gets a root for each corpus, whose index is kept between runs.
A NAME may be NAME=FILE, to take the questions from FILE.
"""
import itertools
import json
import pathlib
import re
import shutil
import subprocess
import sys
import time
import urllib.parse
import urllib.request
from collections import Counter

BENCH = pathlib.Path(__file__).parent


def read(path):
    return [json.loads(line) for line in pathlib.Path(path).read_text().splitlines()]


def groups(command, root, questions):
    label = {q["question"].strip(): q["group"] for q in questions if q.get("group")}
    lines = (json.dumps({"Question": text, "Answer": "NOT_IN_KB: x", "Helpful": False}) + "\n" for text in label)
    (root / "feedback.jsonl").write_text("".join(lines))
    gaps = json.loads(subprocess.check_output([*command, "gaps", "--json", "--all"]))
    joined = [pair for gap in gaps for pair in itertools.combinations(gap["questions"], 2)]
    return Counter(pairs=sum(a == b for a, b in itertools.combinations(label.values(), 2)), joined=len(joined),
                   right=sum(label.get(a) == label.get(b) for a, b in joined))


def lessons(command, _root, questions):
    server = subprocess.Popen([*command, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True)
    try:
        url = next(found[0] for line in server.stdout if (found := re.search(r"http://\S+", line)))
        while not json.load(urllib.request.urlopen(f"{url}/status"))["ready"]:
            time.sleep(0.5)
        return replay(url, {q["id"]: q for q in questions})
    finally:
        server.terminate()


def replay(url, questions):
    def ask(text):
        body = json.dumps({"question": text, "record": False}).encode()
        request = urllib.request.Request(f"{url}/ask", body, {"content-type": "application/json"})
        sources = json.load(urllib.request.urlopen(request))["sources"]
        return sources[0]["path"].removeprefix("kb/") if sources else None

    cases = [case for case in read(BENCH / "lessons.jsonl") if case["taught"] in questions]
    asked = [("rewordings", text, questions[case["taught"]]["gold"]) for case in cases for text in case["rewordings"]]
    asked += [("near misses", text, [None]) for case in cases for text in case["near_misses"]]
    asked += [("taught" if any(case["taught"] == q["id"] for case in cases) else "others", q["question"], q["gold"] or [None])
              for q in questions.values()]
    counts = Counter(kind for kind, _, _ in asked)
    counts.update(f"{kind} right before" for kind, text, right in asked if ask(text) in right)
    for question in (questions[case["taught"]] for case in cases):
        form = {"question": question["question"], "section": section_of(url, question["evidence_at"][0])}
        urllib.request.urlopen(f"{url}/lessons", urllib.parse.urlencode(form).encode())
    counts.update(f"{kind} right after" for kind, text, right in asked if ask(text) in right)
    return counts


def section_of(url, evidence):
    """The last section that starts at or before the evidence, of those that the page offers."""
    query = urllib.parse.urlencode({"question": "x", "path": f"kb/{evidence['path']}"})
    page = urllib.request.urlopen(f"{url}/lessons/new?{query}").read().decode()
    offered = re.findall(r'name="section" value="([^"]+)" data-line="(\d+)"', page)
    return ([address for address, line in offered if int(line) <= evidence["line"]] or [offered[0][0]])[-1]


def main(kb, corpora, work, what, *names):
    total = Counter()
    for name, _, file in (name.partition("=") for name in names):
        root, docs = pathlib.Path(work, name), pathlib.Path(corpora, name, "kb")
        root.mkdir(parents=True, exist_ok=True)
        for left in (".kb/state", ".kb/cache/gaps"):
            shutil.rmtree(root / left, ignore_errors=True)
        questions = read(file or BENCH / "questions" / f"{name}.jsonl")
        total += {"groups": groups, "lessons": lessons}[what]([kb, "-C", root, "--docs", docs], root, questions)
    print(dict(sorted(total.items())))
    if what == "groups":
        print(f"pairwise F1 {2 * total['right'] / (total['pairs'] + total['joined']):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
