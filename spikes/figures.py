"""How well does `numeric_claim_check` tell right figures from wrong ones?

    python spikes/figures.py DATA

DATA holds `tatqa`, `ragtruth` and `citecheck_zht`, each as NAME.jsonl and NAME.labels.jsonl. A third of
each set, chosen by source, is held out: the rules were written without reading its errors.
Writes evidence/figures.json, and exits 1 if the held-out part misses a target.
"""

import argparse
import json
import platform
import random
import re
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import date
from pathlib import Path
from typing import Any

from assurance.checks.base import CheckContext
from assurance.checks.evidence import passages
from assurance.checks.numeric_claim_check import FigureStatus, Settings, check, figure_results
from assurance.checks.segmentation import statements
from assurance.model.item import Item
from assurance.model.results import CheckResult, Status

EVIDENCE = Path(__file__).parent.parent / "evidence" / "figures.json"
NUMBER = re.compile(r"[0-9][0-9,]*(?:\.[0-9]+)?")
SETTINGS = Settings()
Row = tuple[dict[str, Any], dict[str, Any]]


def rows(data: Path, name: str, held_out: bool) -> Iterator[Row]:
    items, labels = ((data / f"{name}{end}").read_text().splitlines() for end in (".jsonl", ".labels.jsonl"))
    for item, label in zip(map(json.loads, items), map(json.loads, labels), strict=True):
        if (zlib.crc32(label["group"].encode()) % 3 == 0) == held_out:
            yield item, label


def case_of(row: dict[str, Any]) -> CheckContext:
    return CheckContext(Item.model_validate(row), date(2027, 1, 1))


def result(row: dict[str, Any]) -> CheckResult:
    return check(case_of(row), SETTINGS)


def changed_digit(number: str, chance: random.Random) -> str:
    at = chance.choice([at for at, char in enumerate(number) if char.isdigit()])
    return number[:at] + chance.choice("123456789".replace(number[at], "")) + number[at + 1 :]


def swapped_digits(number: str, chance: random.Random) -> str:
    places = [at for at, char in enumerate(number) if char.isdigit()]
    if len(places) < 2:
        return number
    at = chance.randrange(len(places) - 1)
    chars, (left, right) = list(number), places[at : at + 2]
    chars[left], chars[right] = chars[right], chars[left]
    return "".join(chars)


def scaled(low: float, high: float) -> Callable[[str, random.Random], str]:
    def corrupt(number: str, chance: random.Random) -> str:
        value = float(number.replace(",", "")) * chance.uniform(low, high) ** chance.choice((1, -1))
        return f"{value:,.{len(number.partition('.')[2])}f}"

    return corrupt


CORRUPTIONS = {
    "changed_digit": changed_digit,
    "swapped_digits": swapped_digits,
    "off_by_2_to_10_percent": scaled(1.02, 1.1),
    "off_by_10_to_100_percent": scaled(1.1, 2),
    "off_tenfold": scaled(10, 10),
}


def corrupted(row: dict[str, Any], chance: random.Random) -> Iterator[tuple[str, dict[str, Any]]]:
    for number in NUMBER.findall(row["content"])[:1]:
        for name, corrupt in CORRUPTIONS.items():
            wrong = corrupt(number, chance)
            if float(wrong.replace(",", "")) != float(number.replace(",", "")):
                yield name, row | {"content": row["content"].replace(number, wrong, 1)}


def share(hits: list[bool]) -> dict[str, float]:
    return {"of": len(hits), "percent": round(100 * sum(hits) / len(hits), 1)}


def arithmetic(labelled: list[Row]) -> dict[str, Any]:
    chance = random.Random(0)
    passed: dict[str, list[bool]] = {}
    for row, label in labelled:
        others = [other["content"] for other, its in labelled if its["group"] == label["group"]]
        variants = [("right", row), *corrupted(row, chance)]
        variants += [
            ("another_questions_figure", row | {"content": c}) for c in others if c != row["content"]
        ][:1]
        for name, variant in variants:
            passed.setdefault(name, []).append(result(variant).status is Status.PASS)
    passed["corrupted"] = [hit for name in CORRUPTIONS for hit in passed[name]]
    return {name: share(hits) for name, hits in passed.items()}


def prose(labelled: list[Row]) -> dict[str, Any]:
    warned: dict[bool, list[bool]] = {True: [], False: []}
    codes: Counter[tuple[str, bool]] = Counter()
    seconds = 0.0
    for row, label in labelled:
        case = case_of(row)
        case.cached(statements), case.cached(passages)
        began = time.process_time()
        found = check(case, SETTINGS)
        seconds += time.process_time() - began
        warned[label["faithful"]].append(found.status is Status.WARN)
        codes.update({(finding.code, label["faithful"]) for finding in found.findings})
    return {
        "warned_faithful": share(warned[True]),
        "warned_unfaithful": share(warned[False]),
        "precision": share([False] * sum(warned[True]) + [True] * sum(warned[False])),
        "precision_by_code": {
            code: share([False] * codes[code, True] + [True] * codes[code, False])
            for code in sorted({code for code, _ in codes})
        },
        "planted_digit_passed": planted(labelled),
        "cpu_ms_an_answer": round(1000 * seconds / len(labelled), 2),
    }


def planted(labelled: list[Row]) -> dict[str, float]:
    """Change a digit of one figure in each faithful answer that passes, and see whether it still does."""
    chance, passed = random.Random(0), []
    for row, label in labelled:
        case = case_of(row)
        if not label["faithful"] or check(case, SETTINGS).status is not Status.PASS:
            continue
        text = row["content"]
        spans = [
            verdict.span for verdict in case.cached(figure_results) if verdict.status is FigureStatus.FOUND
        ]
        if numbers := [number for span in spans for number in NUMBER.finditer(text, *span)]:
            number = chance.choice(numbers)
            wrong = text[: number.start()] + changed_digit(number[0], chance) + text[number.end() :]
            passed.append(result(row | {"content": wrong}).status is not Status.WARN)
    return share(passed)


def measure(data: Path, held_out: bool) -> dict[str, Any]:
    return {
        "tatqa_passed": arithmetic(list(rows(data, "tatqa", held_out))),
        **{name: prose(list(rows(data, name, held_out))) for name in ("ragtruth", "citecheck_zht")},
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    report = {"development": measure(data, held_out=False), "held_out": measure(data, held_out=True)}
    passed = report["held_out"]["tatqa_passed"]
    met = passed["right"]["percent"] >= 85 and passed["corrupted"]["percent"] <= 4
    text = json.dumps({"python": platform.python_version(), "targets_met": met, **report}, indent=1)
    EVIDENCE.write_text(text + "\n")
    print(text)
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
