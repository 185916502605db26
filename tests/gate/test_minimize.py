from hypothesis import given
from hypothesis import strategies as st

from assurance.gate.minimize import ddmin
from tests.support.cli import assure, assure_json
from tests.support.items import FACT, WRONG, write_queue
from tests.support.runs import UNLINKED, run, suite, write_suite

FILLER = [{"id": f"x{n}", "text": f"Branch {chr(65 + n)} is closed on Sundays."} for n in range(20)]


@given(st.sets(st.integers(0, 40)), st.sets(st.integers(0, 40)))
def test_ddmin_leaves_nothing_that_could_go(one, other):
    def keeps(kept):
        return one <= set(kept) or other <= set(kept)

    assert set(ddmin(range(41), keeps)) in (one, other)


def shrunk(one, *options):
    (result,) = assure_json("minimize", write_queue(one), "--suite", write_suite(suite()), *options)
    return result["run"]


def test_only_what_causes_the_finding_is_left():
    steps = [{"tool": name} for name in ("a", "lookup", "b", "wire", "c", "wire")]
    small = shrunk(
        run(content=f"{FACT} {FILLER[3]['text']}", steps=steps, sources=[*FILLER, *run()["sources"]])
    )
    assert [step["tool"] for step in small["steps"]] == ["lookup", "wire"]
    assert [source["id"] for source in small["sources"]] == ["1"] and small["content"].strip() == FACT


def test_it_keeps_the_same_finding_and_not_just_any():
    one = run(content=f"{FILLER[0]['text']} {WRONG}", sources=[*FILLER, *run()["sources"]], **UNLINKED)
    assert shrunk(one, "--code", "FIGURE_ABSENT")["content"] == WRONG
    # With the claim gone the code would be the same, and the cause another.
    assert shrunk(one, "--code", "MATERIAL_CLAIM_MISSING_EVIDENCE")["claims"][0]["id"] == "claim-rate"


def test_a_passing_run_has_nothing_to_keep():
    assert (
        "no run has" in assure("minimize", write_queue(run()), "--suite", write_suite(suite()), exit=2).stderr
    )
