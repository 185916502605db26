import json
from pathlib import Path

from tests.support.cli import assure


def test_the_demo_blocks_a_lost_link_and_a_weakened_policy(monkeypatch):
    monkeypatch.setenv("ASSURANCE_POLICY", "missing.yaml")
    text = assure("demo", "gate", "--keep", "kept").stdout
    packet = json.loads(Path("kept/report/packet.json").read_text())
    assert packet["counts"] == {"new_failure": 1, "provenance_only_change": 9} and not packet["passed"]
    assert not any(case["answer_changed"] for case in packet["cases"])
    codes = [finding["code"] for case in packet["cases"] for finding in case["findings"]]
    assert codes == ["MATERIAL_CLAIM_MISSING_EVIDENCE"] and codes[0] in text
    assert "10 caught, 0 survived" in text and "not caught: leak_sensitive_text" in text
    assure(*text.splitlines()[-1].split()[2:], exit=1)
    assert "not empty" in assure("demo", "--keep", "kept", "gate", exit=2).stderr
