"""Inputs that are too large, or slow by their shape, under a cap on memory and time. The other runbooks must answer."""

from kills import runbook
from scratch import Folder, send, tool
from served import Server

# 2 GiB of heap and 60 s of CPU time for each process.
CAPS = "ulimit -d 2097152; ulimit -t 60; exec"
# Most shapes come close to the limit on markup at one of the first two.
SIZES = [1_000_000, 2_900_000, 15_000_000]
SHAPES = {
    "headings": "## zebra\n",
    "table rows": "| zebra | b |\n",
    "list items": "- zebra\n",
    "paragraphs": "z\n\n",
    "links": "[zebra](a.md) ",
    "open comments": "<!--",
    "open notes": ":::note\n",
    "open elements": "<div>",
    "open brackets": "[",
    "emphasis": "*z* ",
    "one line": "zebra stripes ",
    "prose": "The zebra has stripes, and each of them is checked by whoever is on call.\n\n",
}


def assert_the_rest_answers(server: Server) -> None:
    server.seconds_until("searchable")
    assert "pumpctl restart pump0" in server.ask("How do I restart pump0?")["answer"]


def over_the_limits(folder: Folder) -> str:
    files = {
        "pump0": runbook(0, 0),
        "image": "# Zebra\n\n![](data:image/png;base64," + "QUJD" * 7_500_000 + ")\n",
        "large": "zebra stripes\n" * 7_500_000,
        "quotes": ">" * 10_000 + " zebra\n",
        "line": "# Zebra\n\n" + "x" * 1_000_000,
    }
    for name, text in files.items():
        (folder.root / f"kb/{name}.md").write_text(text)
    with folder.started_by(CAPS), folder.serving() as server:
        assert_the_rest_answers(server)
        assert [file["path"] for file in server.status()["skipped"]] == ["kb/image.md", "kb/large.md", "kb/quotes.md"]
        assert send(server, "/kb/line.md")[0] == 200
        question = "zebra " * 170_000
        status, text = send(server, "/ask", {"question": question})
        assert status == 413 and "limit" in text, (status, text)
        piped = folder.run("ask", "-", stdin=question)
        assert piped.returncode == 2 and "limit" in piped.stderr, piped.stderr
        assert_the_rest_answers(server)
        return f"three files skipped with their reasons, the question refused; peak {server.megabytes():.0f} MB"


def slow_shapes(folder: Folder, sizes: list[int]) -> str:
    (folder.root / "kb/pump0.md").write_text(runbook(0, 0))
    lines = []
    for size in sizes:
        for shape, unit in SHAPES.items():
            opening = "# Zebra\n\n" + ("| a | b |\n| - | - |\n" if shape == "table rows" else "")
            (folder.root / "kb/zebra.md").write_text(opening + unit * (size // len(unit)))
            with folder.started_by(CAPS), folder.serving() as server:
                assert_the_rest_answers(server)
                skipped = server.status()["skipped"]
                server.ask("zebra")
                assert send(server, "/kb/zebra.md?lines=3-5")[0] == (404 if skipped else 200), shape
                assert tool(server, "outline", path="kb/zebra.md")[0] == 200, shape
                cost = f"{server.cpu_seconds():5.1f} s of CPU, {server.megabytes():4.0f} MB"
                lines.append(f"{size:>10} bytes of {shape:14}{cost}{', skipped' if skipped else ''}")
    return "each file indexed or skipped, asked about and opened\n" + "\n".join(lines)
