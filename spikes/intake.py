"""Is reading cheap, linear in time, and level in memory?

    python spikes/intake.py [--megabytes 1000]

Times the reader on invented rows, and on inputs made to be slow at two sizes. Then runs `assure batch`
on a JSONL and a CSV queue of that size and of a tenth of it, in a temporary folder.
Writes evidence/intake.json, and exits 1 if ten times the input takes over fifteen times the time (a
square would take a hundred), or if the large queue takes a tenth more memory than the small one.
"""

import argparse
import csv
import io
import json
import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from assurance.errors import InputError
from assurance.intake import read_queue
from assurance.text.citations import citation_marks
from assurance.text.figures.scan import figures
from assurance.text.json_leaves import leaves

EVIDENCE = Path(__file__).parent.parent / "evidence" / "intake.json"
SENTENCE = "The Everyday Saver pays 2.35% a year. "
TABLE = "id,answer,context\n"


def cell(text: str) -> str:
    return 'input,actual_output,context\nQ,A,"' + text.replace('"', '""') + '"\n'


def spans(count: int, **fields: Any) -> str:
    span = {"traceId": "t", "type": "SPAN"}
    return json.dumps([span | {"id": n + 1, "parentObservationId": n} | fields for n in range(count)])


def turns(count: int) -> str:
    found = [{"role": "tool", "content": SENTENCE}] * 5
    return json.dumps({"messages": found + [{"role": r, "content": "A"} for r in ("user", "ai") * count]})


FILES: dict[str, Callable[[int], str]] = {
    "open quotation marks": lambda n: TABLE + 'a","b\n' * n,
    "one open quotation mark": lambda n: TABLE + '1,"A\n' + "2,A,C\n" * n,
    "blank lines": lambda n: "\n" * (20 * n) + TABLE,
    "columns": lambda n: json.dumps({"answer": "A"} | {f"field {k}": 1 for k in range(n)}),
    "doubtful dates": lambda n: "answer,context,fetched_at\n" + "A,C,01/02/2026\n" * n,
    "open brackets": lambda n: "[" * (20 * n),
    "array on one line": lambda n: json.dumps([{"answer": "A"}] * n),
    "printed list": lambda n: cell(str([["a"] * (5 * n)])),
    "unclosed printed list": lambda n: cell("[" + "'a' : " * (5 * n) + "']"),
    "bars and spaces": lambda n: cell("a\n" + "| " * (20 * n) + "a"),
    "deepeval marks": lambda n: cell("deepeval_source=" * (20 * n)),
    "chain of spans": spans,
    "tools in a trace": partial(spans, type="TOOL", output="A"),
    "turns": turns,
}
TEXTS: dict[str, Callable[[int], str]] = {
    "digits": lambda n: "1" * (20 * n),
    "separated digits": lambda n: "1,2.3/4-" * n,
    "brackets": lambda n: "[1, (" * (4 * n),
    "Chinese numerals": lambda n: "一百萬" * (4 * n),
    "JSON": lambda n: json.dumps([{"a": [1, "b"]}] * n),
}


def read(data: bytes) -> None:
    with suppress(InputError):
        for _ in read_queue(io.BytesIO(data)):
            pass


def parse(text: str) -> None:
    for parser in (figures, citation_marks, leaves):
        parser(text)


def seconds(work: Callable[[Any], None], given: object) -> float:
    """The least CPU time of three."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work(given)
        times.append(time.process_time() - start)
    return min(times)


def growth() -> Iterator[tuple[str, float]]:
    for name, make in FILES.items():
        yield name, seconds(read, make(20_000).encode()) / seconds(read, make(2_000).encode())
    for name, make in TEXTS.items():
        yield f"text: {name}", seconds(parse, make(10_000)) / seconds(parse, make(1_000))


def write(file: Any, kind: str, count: int, *, sources: int, padding: int = 0) -> None:
    table = csv.writer(file)
    if kind == "csv":
        table.writerow(["id", "answer", "contexts", "data_class", "meta"])
    for number in range(count):
        answer, texts, meta = SENTENCE * 10 * sources or "Hello.", [SENTENCE * 30] * sources, "x" * padding
        if kind == "csv":
            table.writerow([number, answer, texts, "PUBLIC", meta])
        else:
            listed = [{"id": str(at), "text": text} for at, text in enumerate(texts)]
            row = {"id": str(number), "content": answer, "sources": listed, "data_class": "PUBLIC"}
            file.write(json.dumps(row | {"meta": meta}) + "\n")


def row_microseconds(kind: str) -> float:
    file = io.StringIO()
    write(file, kind, 5_000, sources=2)
    return round(seconds(read, file.getvalue().encode()) / 5_000 * 1e6, 1)


def peak_megabytes(kind: str, megabytes: int) -> float:
    """Of the whole command, on rows of 10 KB that are cheap to check."""
    with TemporaryDirectory() as folder:
        with Path(folder, "queue").open("w", newline="") as file:
            write(file, kind, megabytes * 100, sources=0, padding=10_000)
        command = [sys.executable, "-m", "assurance", "batch", "queue", "--workers", "1", "--ledger", "l.db"]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as run:
            _, status, usage = os.wait4(run.pid, 0)
    if status:
        sys.exit("the batch failed")
    return round(usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    large = parser.parse_args().megabytes
    # First, since a child's peak is never reported below what its parent held when it started.
    memory = {
        kind: {f"{size} MB": peak_megabytes(kind, size) for size in (large // 10, large)}
        for kind in ("jsonl", "csv")
    }
    ratios = {name: round(ratio, 1) for name, ratio in growth()}
    level = all(big <= 1.1 * small for small, big in map(dict.values, memory.values()))
    result = {
        "machine": f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}",
        "cpu_microseconds_a_row_of_3_kb": {kind: row_microseconds(kind) for kind in ("jsonl", "csv")},
        "time_for_ten_times_the_input": ratios,
        "peak_megabytes": memory,
        "passed": level and max(ratios.values()) <= 15,
    }
    EVIDENCE.parent.mkdir(exist_ok=True)
    EVIDENCE.write_text(json.dumps(result, indent=2) + "\n")
    print(json.dumps(result, indent=2))
    return 0 if result["passed"] else 1


if __name__ == "__main__":
    sys.exit(main())
