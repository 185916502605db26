from tests.support.cli import assure, assure_json
from tests.support.items import row, write_queue
from tests.support.world import Repo

CONTRACT = {
    "master-agreement": "Either party may end the agreement with 90 days of written notice.",
    "service-schedule": "No fee is due when the agreement ends.",
    "amendment-1": "The notice period is 180 days.",
    "side-letter": "An exit fee of $50,000 applies.",
}


def test_a_supported_answer_on_two_of_four_documents_is_held_and_the_packet_names_the_others():
    read = [{"id": name, "text": CONTRACT[name]} for name in list(CONTRACT)[:2]]
    answer = " ".join(source["text"] for source in read)
    rows = [
        row("unscoped", answer, sources=read),
        row("scoped", answer, sources=read, expected_sources=list(CONTRACT)),
    ]
    unscoped, scoped = assure_json("batch", write_queue(*rows))
    assert unscoped["released"]
    assert (scoped["route"], scoped["reason"]) == ("HUMAN_REVIEW", "needs judgment: source_coverage")
    assert assure_json("why", "scoped")[0]["coverage"]["missing"] == ["amendment-1", "side-letter"]
    shown = assure("why", "scoped").output
    assert "3. amendment-1: not in the retrieved set\n  4. side-letter: not in the retrieved set" in shown


def test_the_packet_shows_each_claim_with_what_was_seen_then():
    repo = Repo()
    sha = repo.commit("fix login")
    claims = [{"action": "commit", "claim": "fixed it", "message": "fix login"}, {"action": "deploy"}]
    assure("batch", write_queue(row(actions=claims)), "--repo", "repo")
    repo.git("commit", "-q", "--amend", "--allow-empty", "-m", "other")
    shown = assure_json("why", "A-1")[0]["actions"]
    assert [(one["verdict"], one["origin"]) for one in shown] == [
        ("ACCEPT", "verified"),
        ("ESCALATE", "declared"),
    ]
    assert sha in assure("why", "A-1").output
