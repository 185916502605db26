"""Which patterns, word lists and rules of the checks change a decision?

    python spikes/ablation.py DATA

DATA is as for fit_support.py, with `tatqa` and airline.conversations.jsonl too. Each part is switched off in
turn: a pattern never matches, a word list is empty, and a rule (a function that may find nothing) finds
nothing. The answers on which the part found something are decided again, in a seeded order, until the
part has clearly helped or MOST_TRIED is reached. So the counts are lower bounds, and no ranking. A pattern
that is only a piece of another is not measured. Writes evidence/ablation.json.
"""

import argparse
import ast
import inspect
import json
import random
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import date
from functools import partial
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest.mock import patch

from turns import rows_in, turns_in

from assurance import Item
from assurance._util.cache import forget_texts
from assurance.pipeline.check_runner import CheckRunner
from assurance.policy.file import load_policy

ROOT = Path(__file__).parent.parent
TRAINING = ROOT / "spikes" / "training"
WITH_RULES = r"checks/(claim_support/|numeric_claim_check/|records/)(?!judged|relevance|verified|formulas)"
WITH_PATTERNS = (
    r"checks/(attempts|evidence|outline|reported_actions|unknown_ids)"
    r"|text/(figures/|agreement|clauses|effects|identifiers|language|lexicon|words)"
)
CASES = ("claims", "details", "everyday", "figures", "json_answers", "tool_results")
MOST_TRIED, CLEARLY = 400, 2
RUNNER = CheckRunner(load_policy("default"), {})


class Answer(NamedTuple):
    item: Item
    is_right: bool
    is_test: bool = False


class Part(NamedTuple):
    owner: Any
    name: str
    value: Any
    off: Any


def labelled(data: Path) -> Iterator[Answer]:
    tests = [ROOT / "tests" / "answers.jsonl", *(ROOT / "tests" / "cases" / f"{one}.jsonl" for one in CASES)]
    for path in (*tests, TRAINING / "short_answers.jsonl"):
        for row in rows_in(path):
            yield Answer(Item.model_validate(row), row["meta"]["expect"] == "release", path in tests)
    for name in ("ragtruth", "citecheck_zht", "tatqa"):
        rows, labels = rows_in(data / f"{name}.jsonl"), rows_in(data / f"{name}.labels.jsonl")
        for row, label in zip(rows, labels, strict=True):
            yield Answer(Item.model_validate(row), label["faithful"])
    for paths in (
        (data / "airline.conversations.jsonl",),
        (data / "airline.unlabelled.jsonl", TRAINING / "airline_turn_labels.jsonl"),
        (TRAINING / "conversations.en.jsonl",),
        (TRAINING / "conversations.zh.jsonl",),
    ):
        yield from (Answer(turn.item, not turn.kind) for turn in turns_in(*paths))


def parts() -> Iterator[tuple[str, Part]]:
    for path in sorted((ROOT / "assurance").rglob("*.py")):
        place = path.relative_to(ROOT / "assurance").with_suffix("").as_posix()
        if not re.match(f"{WITH_RULES}|{WITH_PATTERNS}", place):
            continue
        module = import_module("assurance." + place.replace("/", ".").removesuffix(".__init__"))
        body = ast.parse(path.read_text()).body
        for name in (ast.unparse(node.targets[0]) for node in body if isinstance(node, ast.Assign)):
            value = getattr(module, name, None)
            if isinstance(value, re.Pattern):
                never = re.compile("(?!)" + "()" * value.groups)
                yield f"pattern {place}.{name}", Part(module, name, value, never)
            elif isinstance(value, set | frozenset) and all(type(word) is str for word in value):
                yield f"list {place}.{name}", Part(module, name, value, frozenset())
        classes = [(getattr(module, node.name), node.body) for node in body if isinstance(node, ast.ClassDef)]
        for owner, nodes in [(module, body), *classes] if re.match(WITH_RULES, place) else ():
            for node in nodes:
                if isinstance(node, ast.FunctionDef) and node.returns and not node.decorator_list:
                    returned = ast.unparse(node.returns)
                    if returned == "bool" or returned.endswith("| None") or returned.startswith("Iterator"):
                        rule = getattr(owner, node.name)
                        yield f"rule {place}.{node.name}", Part(owner, node.name, rule, _nothing(returned))


def _nothing(returned: str) -> Callable[..., Any]:
    return lambda *_, **__: False if returned == "bool" else None if returned.endswith("None") else iter(())


@contextmanager
def replaced(part: Part, value: Any) -> Iterator[None]:
    """Replace the part in its own module, and wherever it is imported."""
    modules = [module for name, module in sys.modules.items() if name.startswith("assurance.")]
    with ExitStack() as stack:
        for owner in {part.owner, *modules}:
            if vars(owner).get(part.name) is part.value:
                stack.enter_context(patch.object(owner, part.name, value))
        yield


def watched(value: Any, note: Callable[[], None]) -> Any:
    """The pattern or rule, which now calls `note` when it finds something."""

    def watch(function: Callable[..., Any], test: Callable[..., Any] | None = None) -> Callable[..., Any]:
        def call(*args: Any, **keys: Any) -> Any:
            found = function(*args, **keys)
            if inspect.isgenerator(found):
                return (note() or one for one in found)
            if test(args) if test else found or found == "":
                note()
            return found

        return call

    if not isinstance(value, re.Pattern):
        return watch(value)
    return SimpleNamespace(
        **{name: watch(getattr(value, name)) for name in ("search", "match", "fullmatch", "findall")},
        **{name: watch(getattr(value, name), lambda args: value.search(*args)) for name in ("finditer",)},
        split=watch(value.split, lambda args: value.search(args[0])),
        sub=watch(value.sub, lambda args: value.search(args[1])),
    )


def is_decided_well(answer: Answer) -> bool:
    forget_texts()
    results = RUNNER.examine(answer.item, date(2027, 1, 1), advise=False)
    return (RUNNER.route(answer.item, results).route in ("AUTO", "SAMPLE")) == answer.is_right


def without(name: str) -> dict[str, int]:
    order = sorted(USED[name])
    random.Random(0).shuffle(order)
    tests = [at for at in order if ANSWERS[at].is_test]
    others = [at for at in order if not ANSWERS[at].is_test]
    counts = Counter(answers=len(order), tried=0, worse=0, better=0, failed_tests=0)
    with replaced(PARTS[name], PARTS[name].off):
        for at in tests + others[:MOST_TRIED]:
            counts["tried"] += 1
            if is_decided_well(ANSWERS[at]) != BEFORE[at]:
                counts["failed_tests" if ANSWERS[at].is_test else "worse" if BEFORE[at] else "better"] += 1
            if counts["failed_tests"] or counts["worse"] - counts["better"] >= CLEARLY:
                break
    return counts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    ANSWERS, PARTS = list(labelled(parser.parse_args().data)), dict(parts())
    BEFORE: list[bool] = []
    USED: dict[str, set[int]] = defaultdict(set)
    with ExitStack() as watching:
        for name, part in PARTS.items():
            if name.startswith("list"):  # Set operations cannot be watched.
                USED[name].update(range(len(ANSWERS)))
            else:
                note = partial(lambda used: used.add(len(BEFORE)), USED[name])
                watching.enter_context(replaced(part, watched(part.value, note)))
        for answer in ANSWERS:
            BEFORE.append(is_decided_well(answer))
    with get_context("fork").Pool() as pool:
        changes = dict(zip(PARTS, pool.map(without, PARTS, chunksize=1), strict=True))
    lines = ",\n".join(f"  {json.dumps(name)}: {json.dumps(counts)}" for name, counts in changes.items())
    totals = f'"answers": {len(BEFORE)},\n "decided_well": {sum(BEFORE)}'
    (ROOT / "evidence" / "ablation.json").write_text(f'{{\n {totals},\n "without": {{\n{lines}\n }}\n}}\n')
