"""Does the ledger stay quick at a million decisions?

    python spikes/ledger_scale.py SMALL LARGE [--decisions N]

SMALL and LARGE are two paths, or the URLs of two databases on a server of this machine. SMALL must be new.
LARGE is filled only as far as an earlier run has not. Delete both afterwards: a million take about 6 GB.

Passes if `why` and an append take at most 1.5 times what they take at a thousand decisions, every text
search answers within two seconds, and `verify` needs no more memory than at a tenth of the size.

The ledgers are filled through the real transaction, with one real decision as the pattern and no checks
run. Each decision has an answer of its own, of about 800 bytes, one in ten in Chinese, and three sources
of 1.4 KB out of a pool that grows by one for every twenty decisions.
`why` is the reading and proving alone. Outside the criterion, `why_in_memory` shows how much of that is
cold pages, and `why_command` is what a user waits for: all of `assure why`, by the clock.
Each database adds its own part to the evidence.
"""

import argparse
import json
import os
import platform
import random
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median

from sqlalchemy import func, select

from assurance import Assessor, Item
from assurance.audit.search import Query, Search
from assurance.ledger.schema import catalog
from assurance.ledger.texts import item_digest
from assurance.review.packet import read_packet

EVIDENCE = Path(__file__).parent.parent / "evidence" / "ledger_scale.json"
SMALL = 1000
VOCABULARY = """
the of and to in is for on that your with a an as at by from or are will can may be this it if account
interest rate annual fee balance transfer payment card savings deposit monthly customer branch loan
mortgage within days notice charge statement online limit withdrawal term fixed variable 2.35% $1,200
bank's apply eligible period minimum overdraft exchange request
"""
WORDS = VOCABULARY.split()
CHARACTERS = "的一是在有本行帳戶利率年存款手續費每月信用卡客戶可於日內申請貸款轉匯外幣定期活儲金額最低通知分"
NEEDLES = {0: "The **Heritage Bond** isn’t offered\nto new customers.", 1: "鑽石會員免收保管箱年費。"}
SEARCHES = {
    "a sentence, in the oldest decision": Query("the heritage bond isn't offered to new"),
    "common words, in no decision": Query("the interest on the rate is not that"),
    "a word in most decisions": Query("interest"),
    "one Chinese character, in one decision": Query("鑽"),
    "a Chinese phrase, in no decision": Query("本行帳戶利率年存款手續費"),
    "a sentence and a route": Query("the heritage bond isn't offered to new", route="AUTO"),
    "a requester": Query(requester="customer-7"),
    "a source by URI": Query(source="https://bank.example/terms/3"),
    "a source by text": Query(source="Terms, part 3. "),
}
VERIFY = """
import sys, time
from assurance.ledger import Ledger
from assurance.ledger.verify import verify
with Ledger(sys.argv[1]) as ledger:
    start = time.process_time()
    size = verify(ledger).checkpoint.size
    peak = next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM"))
    print((time.process_time() - start) / size * 1e6, int(peak) / 1024)
"""


class Filler:
    def __init__(self, location):
        self.location, self.assessor = location, Assessor(ledger=location)
        with self.assessor.ledger.read() as view:
            self.count = view.execute(select(func.count()).where(catalog.c.item_id.like("A-%"))).scalar()
        self.random = draw = random.Random(5)
        self.english = [" ".join(draw.choices(WORDS, k=14)).capitalize() + ". " for _ in range(5000)]
        self.chinese = ["".join(draw.choices(CHARACTERS, k=26)) + "。" for _ in range(5000)]
        self.pattern = self.assessor.assess(self.real_item("pattern"))

    def real_item(self, item_id):
        text = f"The Everyday Saver pays 2.35% a year. See note {item_id}."
        return Item(id=item_id, content=text, data_class="PUBLIC", sources=[{"id": "1", "text": text}])

    def texts(self, number):
        draw = self.random
        pool = [draw.randrange(number // 20 + 4) for _ in range(3)]
        sources = [
            {"id": str(n), "uri": f"https://bank.example/terms/{one}"} for n, one in enumerate(pool, 1)
        ]
        sentences = draw.choices(self.chinese if number % 10 == 1 else self.english, k=10)
        return {
            "item": json.dumps({"data_class": "PUBLIC", "id": f"A-{number}", "sources": sources}),
            "content": "".join(sentences) + NEEDLES.get(number, ""),
            "question": draw.choice(self.english),
            "requester": f"customer-{draw.randrange(number // 10 + 10)}",
            **{
                f"source.{n}": f"Terms, part {one}. " + "".join(self.english[one % 4900 : one % 4900 + 18])
                for n, one in enumerate(pool)
            },
        }

    def append(self, groups, transaction):
        for number, names in enumerate(transaction.name_texts(groups), self.count):
            own = {
                "item_id": f"A-{number}",
                "assessment_id": f"{number:024}",
                "item_digest": item_digest(names),
            }
            transaction.append(self.pattern.model_copy(update=own | {"texts": names}))

    def fill(self, size):
        while self.count < size:
            groups = [self.texts(number) for number in range(self.count, min(size, self.count + 2000))]
            self.assessor.ledger.write(partial(self.append, groups))
            self.count += len(groups)

    def why(self, among=None):
        number = self.random.choice(among) if among else self.random.randrange(self.count)
        with self.assessor.ledger.read() as view:
            read_packet(view, f"A-{number}").as_json()

    def why_in_memory(self):
        """Of twenty decisions from across the ledger, so that their pages are soon at hand."""
        self.why(range(0, self.count, self.count // 20))

    def why_command(self):
        words = ["why", f"A-{self.random.randrange(self.count)}", "--ledger", self.location]
        subprocess.run([sys.executable, "-m", "assurance", *words], check=True, capture_output=True)

    def assess(self):
        self.assessor.assess(self.real_item(f"B-{self.random.random()}"))

    def search(self, query):
        with self.assessor.ledger.read() as view:
            page = Search(view, query).page(20)
        return len(page.hits) + page.more

    def verify(self):
        output = subprocess.check_output([sys.executable, "-c", VERIFY, self.location], text=True)
        microseconds, megabytes = map(float, output.split())
        return {"client_cpu_us_per_entry": round(microseconds, 1), "peak_mb": round(megabytes, 1)}


def cpu_seconds(server):
    """Of this process, and of the sessions of a PostgreSQL server on this machine."""
    sessions = Path(f"/proc/{server}/task/{server}/children").read_text().split() if server else ()
    spent = time.process_time()
    for session in sessions:
        try:
            if "127.0.0.1" in Path(f"/proc/{session}/cmdline").read_text():
                spent += int(Path(f"/proc/{session}/schedstat").read_text().split()[0]) / 1e9
        except OSError:
            continue
    return spent


def timed(work, server):
    cpu, wall = cpu_seconds(server), time.perf_counter()
    result = work()
    wall = time.perf_counter() - wall
    return result, cpu_seconds(server) - cpu, wall


def compare(small, large, name, server):
    """In turns, so that whatever else the machine does falls on both alike."""

    def twenty(filler):
        return timed(lambda: [getattr(filler, name)() for _ in range(20)], server)[1] / 20 * 1000

    at_small, at_large = map(median, zip(*((twenty(small), twenty(large)) for _ in range(15)), strict=True))
    return {
        "cpu_ms_at_1000": round(at_small, 2),
        "cpu_ms": round(at_large, 2),
        "ratio": round(at_large / at_small, 2),
    }


def measure(locations, decisions, server):
    small, large = map(Filler, locations)
    with small.assessor, large.assessor:
        small.fill(SMALL)
        large.fill(decisions)
        found = {"decisions": large.count}
        found |= {name: compare(small, large, name, server) for name in ("why", "why_in_memory", "assess")}
        turns = [[timed(filler.why_command, None)[2] for filler in (small, large)] for _ in range(15)]
        at_small, at_large = map(median, zip(*turns, strict=True))
        found["why_command"] = {"wall_s": round(at_large, 2), "ratio": round(at_large / at_small, 2)}
        found["search"] = {}
        for name, query in SEARCHES.items():
            runs = [timed(partial(large.search, query), server) for _ in range(3)]
            matches, cpu, wall = map(median, zip(*runs, strict=True))
            found["search"][name] = {"matches": matches, "cpu_s": round(cpu, 2), "wall_s": round(wall, 2)}
            print(name, found["search"][name], file=sys.stderr)
        small.fill(decisions // 10)
        tenth = small.verify()
        found["verify"] = large.verify() | {"peak_mb_at_a_tenth": tenth["peak_mb"]}
    found["passed"] = (
        max(found["why"]["ratio"], found["assess"]["ratio"]) <= 1.5
        and all(one["cpu_s"] <= 2 for one in found["search"].values())
        and found["verify"]["peak_mb"] <= 1.1 * tenth["peak_mb"]
    )
    return found


def postmaster(url):
    import psycopg

    with psycopg.connect(url) as connection:
        (session,) = connection.execute("SELECT pg_backend_pid()").fetchone()
        # Else the time of workers that come and go could not be counted.
        connection.execute(f"ALTER DATABASE {connection.info.dbname} SET max_parallel_workers_per_gather = 0")
        return int(Path(f"/proc/{session}/stat").read_text().rpartition(")")[2].split()[1])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("locations", nargs=2, metavar="LEDGER")
    parser.add_argument("--decisions", type=int, default=1_000_000)
    options = parser.parse_args()
    server = None
    if "://" in options.locations[1]:
        server, _ = map(postmaster, options.locations)
    found = measure(options.locations, options.decisions, server)
    found["machine"] = f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    found["load_average"] = round(os.getloadavg()[1], 1)
    print(json.dumps(found, indent=2))
    if options.decisions >= 1_000_000:
        evidence = json.loads(EVIDENCE.read_text()) if EVIDENCE.exists() else {}
        evidence["postgresql" if server else "sqlite"] = found
        EVIDENCE.write_text(json.dumps(evidence, indent=2, sort_keys=True) + "\n")
    return 0 if found["passed"] else 1


if __name__ == "__main__":
    sys.exit(main())
