"""The one pipeline behind every entry point: observe, check, verify, plan, route, commit, trace.

A method that returns a decision has committed it. If the method raises, there is no decision to act on.
"""

from collections.abc import Iterable, Sequence
from datetime import date
from time import time_ns
from typing import Literal, Self

from pydantic import ValidationError

from assurance._util import clock
from assurance.checks.custom import UserCheck
from assurance.errors import InputError, PolicyError, describe
from assurance.ledger import Ledger, View
from assurance.ledger.database import Location
from assurance.model.entries.assessment import ControlEvidence, Origin
from assurance.model.entries.base import Context
from assurance.model.item import Item
from assurance.model.verification import Verification
from assurance.pipeline.check_runner import CheckRunner
from assurance.pipeline.planner import GeminiPlanner
from assurance.pipeline.recorder import PendingDecision, RecordedDecision, Recorder
from assurance.pipeline.verifier_runner import Examined, VerifierRunner
from assurance.pipeline.versions import Versions
from assurance.policy.file import PolicyLike, load_policy
from assurance.policy.model import Policy
from assurance.telemetry import Telemetry, trace_id

_API = Context(door="api")


class Assessor:
    """Decides on items under one policy and records each decision. Threads may share one."""

    def __init__(
        self,
        policy: PolicyLike = None,
        ledger: Location = None,
        *,
        checks: Iterable[UserCheck] = (),
        planner: Literal["gemini"] | None = None,
        as_of: date | None = None,
    ) -> None:
        """Load the policy and open the ledger, which is created if it does not exist.

        Args:
            policy: A preset's name or a path; else `ASSURANCE_POLICY`, else `default`.
            ledger: A path or a database URL; else `ASSURANCE_LEDGER`, else `.assurance/ledger.db`.
            checks: Your own checks, each required under its function's name.
            planner: `gemini` lets that model pick the advisory checks.
            as_of: The day up to which sources age; by default the day of each assessment, in UTC.

        Raises:
            InputError: `planner` is neither `gemini` nor None.
            PolicyError: The policy, or one of its checks, cannot be loaded.
            LedgerError: The ledger cannot be opened or created.
        """
        if planner not in (None, "gemini"):
            raise InputError("the planner must be `gemini` or None")
        checks = list(checks)
        self.policy = _requiring(load_policy(policy), checks)
        self.check_runner = CheckRunner(self.policy, {check.__name__: check for check in checks})
        if self.check_runner.claims.checkers:
            _ = self.check_runner.observer  # Fail now if a checker cannot be imported.
        self.verifier = VerifierRunner(self.check_runner, self._stopped)
        self.planner = GeminiPlanner(self.policy, self.check_runner.purposes) if planner else None
        self.ledger = Ledger(ledger, create=True)
        self._as_of, self._recorder = as_of, Recorder(self.check_runner, self.ledger)
        self.policy_digest = self._recorder.digest
        self.telemetry = Telemetry(self.ledger)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.telemetry.close()
        self.ledger.close()

    def today(self) -> date:
        return self._as_of or clock.today()

    def assess(self, item: Item, *, context: Context = _API, origin: Origin = "declared") -> ControlEvidence:
        """Decide on one answer and record the decision. Send the answer only if it is `released`.

        Args:
            item: The answer with its evidence.
            context: Where the answer was asked for, such as the entry point and the session.
            origin: How the evidence was obtained. By default the producer `declared` it.

        Raises:
            InputError: `item` is not an `Item`.
            LedgerError: The decision could not be recorded.
        """
        if not isinstance(item, Item):
            raise InputError("`assess` takes an Item; build one with `Item.model_validate(row)`")
        item, as_of = self.check_runner.mask(item), self.today()
        observed = self.check_runner.observe(item)
        examination = self.check_runner.examine(item, as_of, observed, advise=self.planner is None, keep=True)
        drafts = [PendingDecision(item, as_of, context, examination, origin)]
        self.verify(drafts)
        return self.commit(drafts)[0].evidence

    def verify(self, drafts: Sequence[PendingDecision], *, patient: bool = False) -> None:
        """Ask the policy's verifier about the examined drafts that need it, and update their results.

        For `patient` callers, the wait for the budget does not count towards the timeout.
        """
        if (backend := self.verifier.backend) is None:
            return
        inquiries = []
        for draft, standing in zip(drafts, self.recorded(drafts), strict=True):
            examined = Examined(draft.item, draft.as_of, draft.examination)
            if inquiry := self.verifier.inquiry(examined, backend):
                if standing:
                    # The commit will reuse the recorded decision. If it no longer can by then, this failed
                    # verification holds the answer.
                    claims = inquiry.request.claims
                    unasked = Verification(verifier=backend.name, claims=claims, failure="not_asked")
                    self.check_runner.examine_again(*examined, unasked)
                else:
                    inquiries.append(inquiry)
        self.verifier.ask(inquiries, patient=patient)

    def _stopped(self) -> bool:
        with self.ledger.read() as view:
            return view.stopped()

    def recorded(self, drafts: Sequence[PendingDecision]) -> list[ControlEvidence | None]:
        """Return for each draft the decision that can be reused, or None, so a rerun can skip checks."""
        with self.ledger.read() as view:
            return self.versions(view, drafts).recorded(drafts)

    def versions(self, view: View, drafts: Sequence[PendingDecision]) -> Versions:
        """Return the versions that the ledger has of these drafts' items."""
        return self._recorder.versions(view, drafts)

    def commit(self, drafts: Sequence[PendingDecision]) -> list[RecordedDecision]:
        """Plan the advisory checks of examined drafts, then decide and record them all in one commit."""
        self._recorder.mask(drafts)
        if not self._recorder.policy_is_committed:
            with self.ledger.read() as view:
                view.read_rejections()  # Not under the writer's lock, since the first reading is long.
        if self.planner:
            self._advise(self.planner, [draft for draft in drafts if draft.rule is None])
        spans = []
        for draft in drafts:
            exchange, times = draft.examination.exchange, draft.examination.times
            start, _ = min([*times.values(), *([exchange.times] if exchange else ())], default=(None, None))
            spans.append(span := self.telemetry.begin(start))
            draft.trace_id = trace_id(span)
        try:
            outcomes = self.ledger.write(lambda transaction: self._recorder.record(transaction, drafts))
        except BaseException as error:
            for span in spans:
                self.telemetry.abandon(span, error)
            raise
        self._recorder.policy_is_committed = True
        for span, draft, outcome in zip(spans, drafts, outcomes, strict=True):
            if exchange := draft.examination.exchange:
                self.telemetry.verifier_request(span, exchange.times, exchange.attributes())
            self.telemetry.finish(
                span,
                outcome.evidence,
                draft.examination.times,
                reused=outcome.reused,
                rule_titles=self.policy.rule_titles,
            )
        return outcomes

    def _advise(self, planner: GeminiPlanner, drafts: Sequence[PendingDecision]) -> None:
        start = time_ns()
        examined = [(draft.item, draft.examination.required) for draft in drafts]
        plans = planner.plan(examined, stopped=self._stopped())
        end = time_ns()
        for draft, plan in zip(drafts, plans, strict=True):
            draft.examination.times["planner.plan"] = start, end
            self.check_runner.run_advisory(plan, draft.item, draft.as_of, draft.examination)


def _requiring(policy: Policy, checks: Sequence[UserCheck]) -> Policy:
    """Return the policy with these functions added as checks, so that its digest and its entry show them."""
    if not checks:
        return policy
    sections = policy.as_json()["checks"]
    for check in checks:
        name = getattr(check, "__name__", "")
        if not name.isidentifier() or name in sections:
            raise PolicyError(f"each check needs a name of its own, unlike `{name}`; define it with `def`")
        sections[name] = {"function": f"{check.__module__}:{check.__qualname__}"}
    try:
        return policy.changed(checks=sections)
    except ValidationError as error:
        raise PolicyError(f"a check cannot be added: {describe(error)}") from None
