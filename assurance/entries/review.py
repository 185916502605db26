"""What people and doors do about an assessment after it is made."""

from typing import Literal

from assurance.entries.base import Entry
from assurance.rulings import Component


class Verdict(Entry):
    """A reviewer's judgment of one assessment. The text `reason` is kept beside it."""

    kind = "verdict"

    assessment_id: str
    item_digest: str
    decision: Literal["APPROVED", "REJECTED"]
    reviewer: str
    identity: str
    """How the reviewer's name was established, such as `self-asserted`."""


class OverrideRejected(Entry):
    """Somebody tried to release an R4 assessment. The text `reason` is kept beside it."""

    kind = "override_rejected"

    assessment_id: str
    policy_id: str
    decided_by: Component
    reviewer: str
    identity: str


class Delivery(Entry):
    """An approved answer went out, or an approved call ran. Each approval is good for one."""

    kind = "delivery"

    assessment_id: str
