"""Does the batch decide twice as many answers a CPU second as a tuned stack of peers?

    python -m spikes.peers DATA FOLDER [--rounds 5]

DATA holds ragtruth.jsonl. The peers' environment is built under FOLDER, or reused if it is there;
peer_stack.py is what runs in it. The two sides take turns, each time in a new process that has warmed up
on the demo's queue, so no answer or source has been seen before. A ratio is the median over the rounds.
Also times `ledger verify` against the peer's and two workers against one, and says where the CPU goes.
Writes evidence/peers.json, and exits 1 if a ratio is under its target.
"""

import argparse
import json
import os
import platform
import signal
import subprocess
import sys
import time
import venv
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout, suppress
from io import StringIO
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from traceback import walk_stack
from types import FrameType
from typing import Any

from assurance.cli import main as assure
from assurance.demo import demo_queue

HERE = Path(__file__).resolve().parent
COPIES = 12
STAGES = {
    "_sources": "reading the sources",
    "answer_sentences": "reading the answer",
    "figure_results": "comparing figures with the sources",
    "measure_answer": "comparing sentences with the sources",
    "CheckRunner.examine": "the other checks",
    "Assessor.commit": "routing and the ledger",
}
Row = dict[str, Any]


def machine() -> str:
    name = platform.machine()
    with suppress(OSError, IndexError):
        name = Path("/proc/cpuinfo").read_text().split("model name")[1].partition("\n")[0].strip(" \t:")
    return f"{name}, {os.cpu_count()} cores, Python {platform.python_version()}"


def write_queue(path: Path, rows: Iterable[Row]) -> Path:
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding="utf-8")
    return path


def cpu_seconds(*arguments: object, exits: tuple[int, ...] = (0,)) -> float:
    """Of one `assure` command, in this process."""
    with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere), redirect_stderr(said := StringIO()):
        start = time.process_time()
        try:
            assure(list(map(str, arguments)))
        except SystemExit as end:
            if (end.code or 0) not in exits:
                raise RuntimeError(f"{arguments} exited with {end.code}: {said.getvalue()[-500:]}") from None
        return time.process_time() - start


def peers_python(folder: Path) -> Path:
    python = folder / "peers" / "bin" / "python"
    if not python.exists():
        venv.create(python.parents[1], with_pip=True)
    install = ["-m", "pip", "install", "--quiet", "--requirement", HERE / "peers-requirements.txt"]
    subprocess.run([python, *install], check=True)
    return python


def theirs(python: Path, warm_up: Path, queue: Path) -> dict[str, Any]:
    with TemporaryDirectory() as folder:
        command = [python, "-I", HERE / "peer_stack.py", warm_up, queue, folder]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def ours(warm_up: Path, queue: Path) -> dict[str, float]:
    """What a command costs with nothing to do, such as reading the policy, is start-up and is taken off."""
    with TemporaryDirectory() as folder:
        empty = write_queue(Path(folder, "empty.jsonl"), [])

        def batch(path: Path, ledger: str) -> float:
            return cpu_seconds("batch", path, "--workers", 1, "--ledger", Path(folder, ledger))

        def verify(ledger: str) -> float:
            return cpu_seconds("ledger", "verify", "--ledger", Path(folder, ledger))

        batch(warm_up, "warm-up.db")
        verify("warm-up.db")
        batch(empty, "ledger.db")
        idle_batch, idle_verify = batch(empty, "ledger.db"), verify("ledger.db")
        return {"decide": batch(queue, "ledger.db") - idle_batch, "verify": verify("ledger.db") - idle_verify}


def side_by_side(python: Path, warm_up: Path, queue: Path, rounds: int) -> dict[str, Any]:
    count, pairs = queue.read_bytes().count(b"\n"), []
    for _ in range(rounds):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            pairs.append((fresh.submit(ours, warm_up, queue).result(), theirs(python, warm_up, queue)))
    found: dict[str, Any] = {"answers": count, "baseline_outcomes": pairs[0][1]["outcomes"]}
    for job in ("decide", "verify"):
        ratios = [peer[job] / own[job] for own, peer in pairs]
        found[job] = {
            "our_cpu_microseconds": round(median(own[job] for own, _ in pairs) / count * 1e6, 1),
            "baseline_cpu_microseconds": round(median(peer[job] for _, peer in pairs) / count * 1e6, 1),
            "ratio": round(median(ratios), 2),
            "range": [round(min(ratios), 2), round(max(ratios), 2)],
        }
    return found


def distinct(rows: Iterable[Row]) -> Iterable[Row]:
    """The rows with no id, answer or source that recurs: each text ends in its own run of blanks."""
    for number, row in enumerate(rows):
        tail = f"{number:b}".replace("0", " ").replace("1", "\n")
        sources = [source | {"text": source["text"] + tail} for source in row["sources"]]
        yield row | {"id": str(number), "content": row["content"] + tail, "sources": sources}


def profile(warm_up: Path, queue: Path) -> dict[str, int]:
    """The percentage of a batch's CPU time in each stage, by sampling the innermost stage on the stack."""
    samples = Counter[str]()

    def sample(_: int, frame: FrameType | None) -> None:
        names = (one.f_code.co_qualname for one, _ in walk_stack(frame))
        samples[next(filter(None, map(STAGES.get, names)), "reading rows, and the rest")] += 1

    with TemporaryDirectory() as folder:
        options = ("--workers", 1, "--ledger", Path(folder, "ledger.db"))
        cpu_seconds("batch", warm_up, *options)
        signal.signal(signal.SIGPROF, sample)
        signal.setitimer(signal.ITIMER_PROF, 0.004, 0.004)
        cpu_seconds("batch", queue, *options)
        signal.setitimer(signal.ITIMER_PROF, 0)
    return {stage: round(100 * count / samples.total()) for stage, count in samples.most_common()}


def workers(queue: Path) -> dict[str, Any]:
    """Whole commands, start-up included."""
    seconds = []
    for count in ("1", "2"):
        command = [sys.executable, "-m", "assurance", "batch", queue, "--workers", count]
        with TemporaryDirectory() as folder:
            start = time.perf_counter()
            subprocess.run([*command, "--ledger", f"{folder}/l.db"], check=True, stdout=subprocess.DEVNULL)
            seconds.append(round(time.perf_counter() - start, 2))
    answers = queue.read_bytes().count(b"\n")
    return {"answers": answers, "wall_seconds": seconds, "ratio": round(seconds[0] / seconds[1], 2)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    python, folder = peers_python(given.folder.resolve()), given.folder.resolve()
    rows = list(map(json.loads, (given.data / "ragtruth.jsonl").read_bytes().splitlines()))
    sharing: dict[str, list[Row]] = {}
    for row in rows:
        sharing.setdefault(json.dumps(row["sources"]), []).append(row)
    # Each source has an answer by each of several models, so these take the models in turn.
    unshared = [group[number % len(group)] for number, group in enumerate(sharing.values())]
    warm_up, load = write_queue(folder / "warm-up.jsonl", demo_queue()), os.getloadavg()[0]
    runs = {
        name: side_by_side(python, warm_up, write_queue(folder / "queue.jsonl", chosen), given.rounds)
        for name, chosen in (("whole", rows), ("one_answer_per_source", unshared))
    }
    stages = profile(warm_up, write_queue(folder / "queue.jsonl", distinct(rows * 4)))
    scaling = workers(write_queue(folder / "queue.jsonl", distinct(rows * COPIES)))
    ratios = [run[job]["ratio"] for run in runs.values() for job in ("decide", "verify")]
    passed = min(ratios) >= 2 and scaling["ratio"] >= 1.7
    result = {"machine": machine(), "load_at_start": round(load, 1), "rounds": given.rounds, **runs}
    text = json.dumps(result | {"percent_of_cpu": stages, "two_workers": scaling, "passed": passed}, indent=1)
    (HERE.parent / "evidence" / "peers.json").write_text(text + "\n")
    print(text)
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
