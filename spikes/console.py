"""Do the console's pages keep their speed as the ledger grows, and does the API hold up under 64 clients?

    python -m spikes.console [DECISIONS]

It passes if the queue and the packet page take at most twice as long with 100,000 decisions as with 100,
and no request fails. Both ledgers repeat the demo's queue, and nobody has reviewed anything, so the
backlog grows with the ledger. The servers are `assure serve` on 127.0.0.1.
"""

import json
import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from typing import NamedTuple

from assurance.demo import AS_OF, demo_queue

ASSURE = [sys.executable, "-m", "assurance"]
EVIDENCE = Path(__file__).parents[1] / "evidence" / "console.json"
ROUNDS = 200
REQUESTS = 3_200
DEMO = demo_queue()


class Server(NamedTuple):
    port: int
    token: str
    pid: int

    def connect(self) -> "closing[HTTPConnection]":
        return closing(HTTPConnection("127.0.0.1", self.port, timeout=60))

    def ask(self, connection: HTTPConnection, path: str, body: object = None) -> tuple[float, int, bytes]:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        start = time.perf_counter()
        connection.request("POST" if body else "GET", path, json.dumps(body) if body else None, headers)
        response = connection.getresponse()
        text = response.read()
        return 1000 * (time.perf_counter() - start), response.status, text

    def cpu_ms(self) -> float:
        ticks = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return 1000 * sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def row(prefix: str, number: int) -> dict[str, object]:
    return DEMO[number % len(DEMO)] | {"id": f"{prefix}-{number}"}


@contextmanager
def served(folder: str, decisions: int) -> Iterator[Server]:
    ledger = ["--ledger", f"{folder}/{decisions}.db"]
    queue = "".join(json.dumps(row("Q", number)) + "\n" for number in range(decisions))
    batch = [*ASSURE, "batch", "-", "--as-of", str(AS_OF), "--workers", "1", *ledger]
    subprocess.run(batch, input=queue, text=True, check=True, stdout=subprocess.DEVNULL)
    with subprocess.Popen([*ASSURE, "serve", "--port", "0", *ledger], stdout=subprocess.PIPE) as process:
        try:
            port, token = re.findall(r":(\d+)/\?token=(\S+)", process.stdout.readline().decode())[0]
            yield Server(int(port), token, process.pid)
        finally:
            process.terminate()


def pages(servers: dict[int, Server]) -> dict[str, dict[str, object]]:
    """The two servers take turns, so that the machine's other work slows both alike."""
    found: dict[str, dict[str, object]] = {"first_queue_ms": {}, "held": {}}
    with ExitStack() as stack:
        connections = {size: stack.enter_context(server.connect()) for size, server in servers.items()}
        for size, server in servers.items():
            found["first_queue_ms"][str(size)] = round(server.ask(connections[size], "/")[0])
            listed = json.loads(server.ask(connections[size], "/api/v1/reviews")[2])
            found["held"][str(size)] = listed["waiting"]
        for page, path in {"queue": "/", "packet": f"/items/{listed['items'][1]['id']}"}.items():
            times: dict[int, list[float]] = {size: [] for size in servers}
            for _ in range(ROUNDS):
                for size, server in servers.items():
                    took, status, _ = server.ask(connections[size], path)
                    assert status == 200, (path, status)
                    times[size].append(took)
            small, large = (median(times[size]) for size in sorted(servers))
            medians = {str(size): round(median(times[size]), 1) for size in sorted(servers)}
            found[page] = {"median_ms": medians, "ratio": round(large / small, 2)}
    return found


def load(server: Server, clients: int) -> dict[str, float]:
    def client(first: int) -> list[tuple[float, int, bytes]]:
        with server.connect() as connection:
            rows = (row(f"L{clients}", number) for number in range(first, REQUESTS, clients))
            return [server.ask(connection, "/api/v1/assessments", one) for one in rows]

    start, cpu = time.perf_counter(), server.cpu_ms()
    with ThreadPoolExecutor(clients) as pool:
        replies = [reply for some in pool.map(client, range(clients)) for reply in some]
    times = [took for took, _, _ in replies]
    return {
        "requests": len(replies),
        "errors": sum(status != 200 for _, status, _ in replies),
        "per_second": round(len(replies) / (time.perf_counter() - start)),
        "median_ms": round(median(times), 1),
        "p99_ms": round(quantiles(times, n=100)[-1], 1),
        "server_cpu_ms_each": round((server.cpu_ms() - cpu) / len(replies), 2),
    }


def main(decisions: int = 100_000) -> bool:
    with TemporaryDirectory() as folder, served(folder, decisions) as large, served(folder, 100) as small:
        machine = {"cores": os.cpu_count(), "python": platform.python_version()}
        machine["load_before"] = round(os.getloadavg()[0], 1)
        timed = pages({decisions: large, 100: small})
        assess = {str(clients): load(large, clients) for clients in (1, 64)}
    passed = all(timed[page]["ratio"] <= 2 for page in ("queue", "packet"))
    passed = passed and not any(run["errors"] for run in assess.values())
    found = {"passed": passed, "machine": machine, "pages": timed, "assess_by_clients": assess}
    print(text := json.dumps(found, indent=2))
    if decisions == 100_000:
        EVIDENCE.write_text(text + "\n")
    return passed


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))
