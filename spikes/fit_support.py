"""Fit the weights of `claim_support`.

    python spikes/fit_support.py DATA

DATA holds `ragtruth` and `citecheck_zht`, each as NAME.jsonl and NAME.labels.jsonl, and
airline.unlabelled.jsonl. The model-labelled answers and conversations of spikes/training join them.
Writes assurance/checks/claim_support/weights.json.
"""

import argparse
import json
import random
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from turns import Turn, rows_in, turns_in

from assurance.checks.base import CheckContext
from assurance.checks.claim_support import model
from assurance.checks.claim_support.features import StatementFeatures, measure_answer
from assurance.checks.evidence import passages
from assurance.checks.segmentation import statements
from assurance.model.item import Item
from assurance.pipeline.check_runner import CheckRunner
from assurance.policy.file import load_policy

ROOT = Path(__file__).parent.parent
TRAINING = ROOT / "spikes" / "training"
AS_OF = date(2027, 1, 1)
SINGLE_KINDS, TURN_KINDS = ("prose", "json", "chinese"), ("turn", "chinese_turn")
SHRINK = 0.05
TIE = 0.5
"""How hard the weights are pulled towards zero, and each kind's towards those of the other kinds."""
WEIGHTS = {
    ("short", True): 2.0,
    ("short", False): 2.0,
    ("citecheck_zht", False): 0.58,
    ("turns.airline", False): 2.6,
    **{(name, False): 0.8 for name in ("turns.en", "turns.zh")},
}
"""By set and faithfulness; otherwise 1. CiteCheck was balanced by its authors, far above real traffic.

Wrong airline turns count more, since they are the only ones of a real agent with a long instruction."""


NOT_IN_THE_WORDING = ("natural", "figure", "arithmetic", "date_time")
"""Wrong turns that `claim_support` cannot learn from: no span is known, or a figure is at fault."""
_AN_INSTRUCTION = {"kind": "instruction", "text": "You are a helpful support agent. Answer from your tools."}


class Answer(NamedTuple):
    set: str
    task: str
    group: str
    item: Item
    faithful: bool
    spans: list[list[int]] | None
    measured: list[StatementFeatures]
    is_fitted: bool = True


def _answer(name: str, row: dict, label: dict) -> Answer:
    item = Item.model_validate(row)
    case = CheckContext(item, AS_OF)
    measured = measure_answer(case) if case.cached(statements) and case.cached(passages) else []
    task = row["meta"].get("task", name)
    return Answer(name, task, label["group"], item, label["faithful"], label.get("spans"), measured)


def public_set(data: Path, name: str) -> list[Answer]:
    pairs = zip(rows_in(data / f"{name}.jsonl"), rows_in(data / f"{name}.labels.jsonl"), strict=True)
    return [_answer(name, row, label) for row, label in pairs]


def case_set(path: Path, name: str) -> list[Answer]:
    return [
        _answer(
            name, row, {"group": json.dumps(row["sources"]), "faithful": row["meta"]["expect"] == "release"}
        )
        for row in rows_in(path)
    ]


def _buried(short: list[Answer], public: list[Answer]) -> list[Answer]:
    """The short answers again, each with a long, unrelated source beside its own, as retrieval gives."""
    texts = {kind: [] for kind in SINGLE_KINDS}
    for answer in public:
        if answer.measured:
            texts[answer.measured[0].kind].append("\n".join(source.text for source in answer.item.sources))
    chance = random.Random(0)
    found = []
    for answer in short:
        if answer.measured:
            extra = {"id": "other", "text": chance.choice(texts[answer.measured[0].kind])}
            row = answer.item.model_dump()
            row["sources"] = [*row["sources"], extra]
            found.append(_answer("short_buried", row, {"group": answer.group, "faithful": answer.faithful}))
    return found


def _as_turn(answer: Answer) -> Answer:
    row = answer.item.model_dump() | {"conversation_evidence": [_AN_INSTRUCTION]}
    return _answer("short_turn", row, {"group": answer.group, "faithful": answer.faithful})


def _turn_set(name: str, turns: Iterable[Turn]) -> Iterator[Answer]:
    """A wrong turn that another check stops is not fitted either."""
    runner = CheckRunner(load_policy("default"), {})
    for turn in turns:
        spans = [turn.wrong_span] if turn.wrong_span else None if turn.kind else []
        # The runs of one airline task are alike, and stay together.
        group = re.sub(r"(airline-\d+)-\d+$", r"\1", turn.conversation)
        row = turn.item.model_dump() | {"meta": {"task": turn.kind or "right"}}
        answer = _answer(name, row, {"group": group, "faithful": not turn.kind, "spans": spans})
        results = runner.examine(answer.item, AS_OF, advise=False).required if turn.kind else {}
        is_stopped = any(
            one.status in ("WARN", "FAIL") for at, one in results.items() if at != "claim_support"
        )
        yield answer._replace(is_fitted=not is_stopped and turn.kind not in NOT_IN_THE_WORDING)


def training_answers(data: Path) -> list[Answer]:
    public = [*public_set(data, "ragtruth"), *public_set(data, "citecheck_zht")]
    short = sorted(case_set(TRAINING / "short_answers.jsonl", "short"), key=lambda answer: answer.item.id)
    airline = turns_in(data / "airline.unlabelled.jsonl", TRAINING / "airline_turn_labels.jsonl")
    return [
        *public,
        *short,
        *_buried(short, public),
        *map(_as_turn, short),
        *_turn_set("turns.airline", airline),
        *_turn_set("turns.en", turns_in(TRAINING / "conversations.en.jsonl")),
        *_turn_set("turns.zh", turns_in(TRAINING / "conversations.zh.jsonl")),
    ]


def fit(answers: Sequence[Answer]) -> model.Weights:
    """Single answers and turns of conversations are fitted apart, so that neither pulls on the other."""
    weights = {}
    for kinds in (SINGLE_KINDS, TURN_KINDS):
        usable = (one for one in answers if one.is_fitted and one.measured)
        if own := [one for one in usable if all(each.kind in kinds for each in one.measured)]:
            weights |= _fit(own, kinds)
    return weights


def _fit(answers: Sequence[Answer], names_of_kinds: Sequence[str]) -> model.Weights:
    """Maximise the likelihood of each answer's label, and of each statement's where spans are labelled."""
    rows = [(at, one) for at, answer in enumerate(answers) for one in answer.measured]
    names = sorted({name for _, one in rows for name in one.features})
    measures = np.array([[one.features.get(name, 0.0) for name in names] for _, one in rows])
    kinds = np.array([[one.kind == kind for kind in names_of_kinds] for _, one in rows], float)
    owner = np.array([at for at, _ in rows])
    bad = np.array([not answer.faithful for answer in answers])
    weight = np.array([WEIGHTS.get((answer.set, answer.faithful), 1.0) for answer in answers])
    span_weight = np.array([weight[at] * (answers[at].spans is not None) for at, _ in rows])
    in_span = np.array([_overlaps(one, answers[at].spans or []) for at, one in rows])

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        fitted = flat.reshape(len(names_of_kinds), -1)
        odds = (measures @ fitted.T * kinds).sum(axis=1)
        hazard = np.logaddexp(0, odds)
        risk = -np.expm1(-hazard)
        total = np.bincount(owner, hazard, len(answers)) + 1e-6
        apart = fitted - fitted.mean(axis=0)
        value = weight @ np.where(bad, -np.log(-np.expm1(-total)), total)
        value += span_weight @ (hazard - in_span * odds) + SHRINK * flat @ flat + TIE * (apart**2).sum()
        by_total = weight * np.where(bad, -1 / np.expm1(np.minimum(total, 50)), 1)
        by_odds = by_total[owner] * risk + span_weight * (risk - in_span)
        slope = (kinds * by_odds[:, None]).T @ measures + 2 * SHRINK * fitted + 2 * TIE * apart
        return value, slope.ravel()

    start = np.array([-3.0 * (name == "bias") for name in names] * len(names_of_kinds))
    bounds = [(None if name in model.CONTEXT else 0, None) for name in names] * len(names_of_kinds)
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x.reshape(
        len(names_of_kinds), -1
    )
    return {
        kind: {name: round(float(value), 2) for name, value in zip(names, row, strict=True)}
        for kind, row in zip(names_of_kinds, best, strict=True)
    }


def _overlaps(one: StatementFeatures, spans: list[list[int]]) -> bool:
    start, end = one.statement.span
    return any(first < end and last > start for first, last in spans)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    answers = training_answers(parser.parse_args().data)
    model.WEIGHTS_FILE.write_text(json.dumps(fit(answers), indent=1) + "\n")
    print(f"Fitted on {len(answers)} answers; the model's version is {model.digest()}.")


if __name__ == "__main__":
    main()
