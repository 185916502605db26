"""How often do the citation, sensitive-data and advisory checks fire on faithful answers?

    python spikes/false_alarms.py DATA

DATA holds `ragtruth` and `citecheck_zht`, each as NAME.jsonl and NAME.labels.jsonl. Writes
evidence/false_alarms.json, and exits 1 if a required check blocks anything or holds 1% of a set's
faithful answers.
"""

import argparse
import json
import platform
import time
from datetime import date
from pathlib import Path
from typing import Any

from assurance.checks import module_of
from assurance.checks.base import CheckContext
from assurance.model.item import Item
from assurance.model.results import Status

EVIDENCE = Path(__file__).parent.parent / "evidence"
REQUIRED = ("sensitive_data", "citation_coverage")
ADVISORY = ("quotations", "promissory_language", "names", "relevance")
Labelled = list[tuple[CheckContext, bool]]


def load(data: Path, name: str) -> Labelled:
    items, labels = ((data / f"{name}{end}").read_bytes().splitlines() for end in (".jsonl", ".labels.jsonl"))
    return [
        (CheckContext(Item.model_validate_json(item), date(2027, 1, 1)), json.loads(label)["faithful"])
        for item, label in zip(items, labels, strict=True)
    ]


def measure(name: str, labelled: Labelled) -> dict[str, Any]:
    """The time is the check's own: a first pass has filled the readings that the checks share."""
    module = module_of(name)
    settings = module.Settings()
    for case, _ in labelled:
        module.check(case, settings)
    start = time.process_time()
    results = [module.check(case, settings) for case, _ in labelled]
    seconds = time.process_time() - start
    fired: dict[bool, list[bool]] = {True: [], False: []}
    for result, (_, faithful) in zip(results, labelled, strict=True):
        fired[faithful].append(result.status in (Status.WARN, Status.FAIL))
    return {
        "faithful": {"fired": sum(fired[True]), "of": len(fired[True])},
        "unfaithful": {"fired": sum(fired[False]), "of": len(fired[False])},
        "failed": sum(result.status is Status.FAIL for result in results),
        "cpu_ms_an_answer": round(1000 * seconds / len(labelled), 3),
    }


def write(name: str, report: dict[str, Any]) -> None:
    text = json.dumps({"python": platform.python_version(), **report}, indent=1)
    (EVIDENCE / f"{name}.json").write_text(text + "\n")
    print(text)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    options = parser.parse_args()
    sets = {name: load(options.data, name) for name in ("ragtruth", "citecheck_zht")}
    report = {
        name: {check: measure(check, rows) for check in REQUIRED + ADVISORY} for name, rows in sets.items()
    }
    required = [report[name][check] for name in sets for check in REQUIRED]
    met = all(
        not row["failed"] and 100 * row["faithful"]["fired"] < row["faithful"]["of"] for row in required
    )
    write("false_alarms", {"targets_met": met, **report})
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
