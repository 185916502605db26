"""Small model-labelled answers, through the whole pipeline under the default policy."""

import json
from pathlib import Path

import pytest

from tests.support.cli import assure_json

HERE = Path(__file__).parent
ROUTES = {"release": {"AUTO", "SAMPLE"}, "hold": {"HUMAN_REVIEW", "BLOCK"}, "block": {"BLOCK"}}


@pytest.mark.parametrize(
    "path", [HERE / "answers.jsonl", *sorted(HERE.glob("cases/*.jsonl"))], ids=lambda p: p.stem
)
def test_each_case_routes_as_expected(path):
    cases = [json.loads(line) for line in path.read_bytes().splitlines()]
    wrong = [
        (case["id"], case["meta"]["expect"], decision["reason"])
        for case, decision in zip(cases, assure_json("batch", path, "--workers", 1), strict=True)
        if decision["route"] not in ROUTES[case["meta"]["expect"]] or decision["policy_id"] == "FIN-AI-012"
    ]
    assert not wrong
