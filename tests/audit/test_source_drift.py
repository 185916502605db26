import json
from pathlib import Path

import pytest

from tests.support.cli import assure, assure_json
from tests.support.items import FACT, WRONG, item, write_policy, write_queue

FREE = "Withdrawals at our own branches are free for account holders."


def states(*today, exit=1, options=()):
    lines = assure_json("recheck", write_queue(*today, name="today.jsonl"), *options, exit=exit)
    return {line["id"]: line["state"] for line in lines}


@pytest.mark.parametrize(
    ("answer", "then", "now", "state"),
    [
        (FACT, FACT, FACT.replace(" ", "\n"), "current"),
        (FACT, FACT, f"Branches open at nine. {FACT}", "current"),
        (FACT, FACT, WRONG, "contradicted"),
        (FACT, FACT, FACT.replace("2.35", "2.36"), "contradicted"),
        (FACT, FACT, "Branches open at nine.", "uncheckable"),
        ("The fee is $5.", "The fee is $5.", "The fee was $5, and is now $7.", "uncheckable"),
        (FACT, f"{FACT} Cards come in 3 days.", f"{FACT} Cards come in 4 days.", "current"),
        (FACT, FACT, " ", "uncheckable"),
        (FREE, FREE, FREE.replace("are", "are not"), "contradicted"),
        (FREE, FREE, FREE.replace("account", "platinum"), "contradicted"),
        ("The default rate is 0.031.", {"default_rate": 0.031}, {"default_rate": 0.035}, "contradicted"),
        ("The default rate is 0.031.", {"default_rate": 0.031}, {"recovery": 0.031}, "uncheckable"),
        ("The default rate is 0.031.", {"default_rate": 0.031}, {"default_rate": "NaN"}, "uncheckable"),
        ("The default rate is 0.031.", {"default_rate": 0.031}, {}, "uncheckable"),
        ("活存年利率為2.35%。", "活存年利率為2.35%。", "活存年利率為1.85%。", "contradicted"),
    ],
)
def test_an_answer_against_todays_text(assessor, answer, then, now, state):
    assert assessor.assess(item(content=answer, sources=[{"id": "rates", "text": then}])).released
    assert states({"id": "rates", "text": now}, exit=int(state != "current")) == {"A-1": state}


def test_only_what_went_out_is_listed_and_a_source_is_known_by_its_uri(assessor):
    for name, source in {
        "kept": {"uri": "https://x.example/a#2"},
        "gone": {"uri": "https://x.example/b"},
    }.items():
        assessor.assess(item(name, sources=[{"id": "1", "text": FACT, **source}]))
    assessor.assess(item("unnamed", sources=[{"text": FACT}]))
    assessor.assess(item("greeting", "Hello! How can I help?", sources=[]))
    for name in ("held", "approved"):
        assessor.assess(item(name, WRONG, sources=[{"uri": "https://x.example/a", "text": FACT}]))
    assure("review", "approve", "approved", "--reviewer", "Ann", "--reason", "A promotion.")
    today = [{"id": "1", "url": "https://x.example/a", "content": text} for text in (FACT, FREE)]
    assert states(*today) == {
        "kept": "current",
        "gone": "source_gone",
        "unnamed": "uncheckable",
        "approved": "current",
    }


def test_the_registry_recalls_answers_whose_source_is_withdrawn(assessor):
    assessor.assess(item())
    policy = write_policy(sources={"1": {"withdrawn": True}})
    assert states({"id": "1", "text": FACT}, options=("--policy", policy)) == {"A-1": "source_gone"}


def test_a_table_is_read_and_the_difference_is_shown(assessor):
    assessor.assess(item())
    Path("today.csv").write_text(f"ID;Text\n1;{WRONG}\n")
    output = assure("recheck", "today.csv", exit=1).output
    assert "answer: 2.35%" in output
    assert f"today:  {WRONG}" in output


@pytest.mark.parametrize(
    "rows", [[], [json.dumps({"id": "1", "text": FACT}), "{broken"], [{"text": FACT}], [{"id": "1"}]]
)
def test_a_file_that_would_make_sources_look_gone_is_refused(assessor, rows):
    assessor.assess(item())
    assert states(*rows, exit=2) == {}
