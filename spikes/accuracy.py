"""How well does the default policy tell faithful answers from unfaithful ones?

    python spikes/accuracy.py DATA

DATA holds `ragtruth`, `citecheck_zht`, `expertqa` and `tatqa`, each as NAME.jsonl and NAME.labels.jsonl.
Every answer goes through an Assessor. Where `claim_support` was fitted on the answer's set, its risk is
replaced by one from weights fitted without that answer's group. Writes evidence/accuracy.json, and exits 1
if a target is missed.
"""

import argparse
import json
import platform
import tempfile
import time
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from fit_support import AS_OF, ROOT, Answer, case_set, fit, public_set, training_answers
from sklearn.metrics import roc_auc_score

from assurance import Assessor
from assurance.checks import claim_support
from assurance.checks.base import CheckContext
from assurance.checks.claim_support import model
from assurance.checks.evidence import passages
from assurance.checks.numeric_claim_check import figure_results
from assurance.checks.segmentation import statements
from assurance.model.results import Status
from assurance.text.words import terms

EVIDENCE = ROOT / "evidence" / "accuracy.json"
UNSEEN_CASES = ROOT / "spikes" / "support_unseen.jsonl"
FOLDS = 5
SETTINGS = claim_support.Settings()
LEAST_AUROC = {"ragtruth": 0.82, "ragtruth/qa": 0.84, "ragtruth/data2txt": 0.74, "ragtruth/summary": 0.69}
HELD = {"ragtruth": (0.70, 0.25), "citecheck_zht": (0.85, 0.12)}
"""At least this share of unfaithful answers, and at most this share of faithful ones."""


class Outcome(NamedTuple):
    answer: Answer
    risk: float
    """The decision's."""
    support_risk: float
    held_otherwise: bool


def support_risks(answers: Sequence[Answer], weights: model.Weights) -> list[float]:
    return [
        model.pooled(model.statement_risk(one, len(answer.measured), weights) for one in answer.measured)
        for answer in answers
    ]


def cross_validated(answers: Sequence[Answer]) -> list[tuple[Answer, float]]:
    folds = [zlib.crc32(answer.group.encode()) % FOLDS for answer in answers]
    found: list[tuple[Answer, float]] = []
    for fold in range(FOLDS):
        inside = [answer for answer, own in zip(answers, folds, strict=True) if own == fold]
        outside = [answer for answer, own in zip(answers, folds, strict=True) if own != fold]
        found += zip(inside, support_risks(inside, fit(outside)), strict=True)
    return found


def outcome(assessor: Assessor, answer: Answer, support_risk: float) -> Outcome:
    results = dict(assessor.assess(answer.item).required)
    if answer.measured:
        del results["claim_support"]
    # The default policy tolerates an undated source, and no source of these sets is dated.
    del results["source_ttl"]
    held = any(result.status not in (Status.PASS, Status.NOT_APPLICABLE) for result in results.values())
    return Outcome(
        answer, max(support_risk, *(one.risk or 0 for one in results.values())), support_risk, held
    )


def baseline(answer: Answer) -> tuple[float, float]:
    """The count and the share of the answer's terms that neither a source nor the question has."""
    item = answer.item
    said = set(terms(item.content))
    new = said.difference(terms(item.question or ""), *(terms(source.text) for source in item.sources))
    return len(new), len(new) / (len(said) + 1)


def held_rates(outcomes: Sequence[Outcome], threshold: float) -> dict[str, float]:
    rates = {}
    for name, faithful in (("unfaithful_held", False), ("faithful_held", True)):
        held = [
            o.held_otherwise or o.support_risk >= threshold for o in outcomes if o.answer.faithful == faithful
        ]
        if held:
            rates[name] = round(sum(held) / len(held), 3)
    return rates


def summary(outcomes: Sequence[Outcome]) -> dict[str, float]:
    bad = [not one.answer.faithful for one in outcomes]
    found: dict[str, float] = {"answers": len(bad), "unfaithful": sum(bad)}
    if any(bad):
        simple = np.array([baseline(one.answer) for one in outcomes])
        found["auroc"] = round(float(roc_auc_score(bad, [one.risk for one in outcomes])), 3)
        found["baseline_auroc"] = round(float(max(roc_auc_score(bad, column) for column in simple.T)), 3)
    return found | held_rates(outcomes, SETTINGS.threshold)


def cpu_ms(answers: Sequence[Answer]) -> float:
    """For the readers and the check, leaving out the figures, which numeric_claim_check reads anyway."""
    total = 0.0
    for answer in answers:
        case = CheckContext(answer.item, AS_OF)
        start = time.process_time()
        case.cached(statements), case.cached(passages)
        total += time.process_time() - start
        case.cached(figure_results)
        start = time.process_time()
        claim_support.check(case, SETTINGS)
        total += time.process_time() - start
    return round(total / len(answers) * 1000, 2)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    others = [
        *public_set(data, "expertqa"),
        *public_set(data, "tatqa"),
        *case_set(UNSEEN_CASES, "short_unseen"),
    ]
    risks = [
        *cross_validated(training_answers(data)),
        *zip(others, support_risks(others, model.weights()), strict=True),
    ]
    parts: dict[str, list[Outcome]] = {}
    with (
        tempfile.TemporaryDirectory() as folder,
        Assessor("default", Path(folder) / "ledger.db", as_of=AS_OF) as assessor,
    ):
        for answer, risk in risks:
            one = outcome(assessor, answer, risk)
            parts.setdefault(answer.set, []).append(one)
            if answer.set == "ragtruth":
                parts.setdefault(f"ragtruth/{answer.task}", []).append(one)
    sets = {name: summary(parts[name]) for name in sorted(parts)}
    passed = all(sets[name]["auroc"] >= least for name, least in LEAST_AUROC.items()) and all(
        sets[name]["unfaithful_held"] >= least and sets[name]["faithful_held"] <= most
        for name, (least, most) in HELD.items()
    )
    report = {
        "passed": passed,
        "model": model.digest(),
        "threshold": SETTINGS.threshold,
        "sets": sets,
        "by_threshold": {
            str(threshold): {name: held_rates(parts[name], threshold) for name in HELD}
            for threshold in (0.2, 0.3, 0.5, 0.6, 0.7)
        },
        "cpu_ms_per_ragtruth_answer": min(
            cpu_ms([one.answer for one in parts["ragtruth"]]) for _ in range(3)
        ),
        "machine": f"{platform.machine()}, Python {platform.python_version()}",
    }
    EVIDENCE.write_text(json.dumps(report, indent=1) + "\n")
    for name, figures in sets.items():
        print(f"{name:18}", *(f"{key} {value}" for key, value in figures.items()), sep="  ")
    return 0 if passed else 1


if __name__ == "__main__":
    raise SystemExit(main())
