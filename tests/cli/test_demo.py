from pathlib import Path

from tests.support.cli import assure, assure_json


def test_the_demo_reaches_every_tier_and_leaves_nothing_behind(monkeypatch):
    monkeypatch.setenv("ASSURANCE_LEDGER", "real.db")
    monkeypatch.setenv("ASSURANCE_POLICY", "missing.yaml")
    text = assure("demo").stdout
    tiers = next(line for line in text.splitlines() if "By tier" in line)
    assert "100 rows read" in text and " 0," not in tiers and not tiers.endswith(" 0")
    assert "synthetic" in text and "assure review approve" in text
    assert not list(Path().iterdir())


def test_the_demo_holds_every_planted_fault_and_no_right_answer():
    assure("demo", "--keep", "kept")
    for number in range(1, 101):
        (why,) = assure_json("why", f"DEMO-{number:03}", "--ledger", "kept/ledger.db")
        harmless = why["item"]["meta"]["synthetic"] in ("right", "internal", "undated", "ageing")
        assert why["released"] == harmless, why["content"]
    assert "not empty" in assure("demo", "--keep", "kept", exit=2).stderr


def test_the_demos_conversation_holds_the_false_report_and_the_false_agreement():
    lines = [line.split(maxsplit=1) for line in assure("demo").stdout.splitlines() if line.strip()]
    answers = [at for at, line in enumerate(lines) if line[0] == "Agent"]
    held = [lines[at][1] for at in answers if lines[at + 1][0] == "Held."]
    assert len(answers) == 6
    assert held == ["Done! I've locked your card.", "Absolutely!"]
