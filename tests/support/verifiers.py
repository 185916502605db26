"""A user's verifier that a test can steer, and an answer that needs one."""

import pytest

from assurance import Assessor, Judgement
from assurance.review.packet import read_packet
from tests.support.items import FACT, TODAY, item, row, write_policy

USE = "tests.support.verifiers:verify"
RULE = "Withdrawals are free of charge."
PARAPHRASE = "Taking your money out costs nothing whatsoever."
"""True by `RULE`, with which it shares no word. So the checks alone hold it."""
SOURCES = [{"id": "1", "text": f"{FACT} {RULE}"}]


def supporting(request):
    return [
        Judgement(verdict="supported", quotes=[FACT if "%" in claim else RULE]) for claim in request.claims
    ]


class Steering:
    def __init__(self):
        self.requests, self.reply = [], supporting


_steering = Steering()


def verify(request):
    _steering.requests.append(request)
    return _steering.reply(request)


@pytest.fixture
def verifier():
    """Set its `reply`, and read its `requests`."""
    _steering.__init__()
    return _steering


def verified_policy(use=USE, policy=None, **settings):
    return write_policy(verifier={"use": use, **settings}, **{"audit_rate": 0} | (policy or {}))


def paraphrase_row(id="A-1", content=PARAPHRASE, **fields):
    return row(id, content, **{"sources": SOURCES} | fields)


def paraphrase(*args, **fields):
    return item(**paraphrase_row(*args, **fields))


def assess(answer=None, use=USE, policy=None, **settings):
    """The decision, and the verification that is on record with it."""
    with Assessor(verified_policy(use, policy, **settings), as_of=TODAY) as assessor:
        decision = assessor.assess(answer or paraphrase())
        return decision, on_record(assessor, decision)


def on_record(assessor, decision):
    with assessor.ledger.read() as view:
        return read_packet(view, decision.assessment_id).verification
