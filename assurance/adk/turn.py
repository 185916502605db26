"""One invocation: what the plugin has observed in it, and the way from there to the ledger.

A turn belongs to its invocation's plugin manager, so runs share nothing and nothing needs clearing up.
Its state changes on the event loop alone; checks and commits run on other threads. Whatever goes
wrong on the way to a record gives a decision that releases nothing.
"""

import asyncio
import contextvars
import logging
import re
import secrets
import traceback
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from functools import cached_property, partial
from hashlib import sha256
from typing import Any, TypeVar

from google.adk.agents import LlmAgent
from google.adk.agents.invocation_context import InvocationContext
from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from assurance._util.json import as_text, strings, to_jsonable, try_parse_json
from assurance.adk import scope
from assurance.adk.agent_model import own_model
from assurance.adk.endings import Endings
from assurance.checks.observed import Observed
from assurance.errors import AssuranceError, safe_message
from assurance.model.entries.assessment import INNER_ANSWER, ControlEvidence, Subject
from assurance.model.entries.base import Context
from assurance.model.evidence import ConversationPart, Source, observed_source
from assurance.model.fields import MAX_ANSWER_CHARS, MAX_SOURCE_CHARS, strictest
from assurance.model.item import Item
from assurance.model.results import CheckResult, Status
from assurance.model.routes import Route, RoutingDecision, Tier, ruling
from assurance.model.source_labels import labels_in
from assurance.pipeline.assessor import Assessor
from assurance.pipeline.check_runner import CheckResults
from assurance.pipeline.recorder import DecideInTransaction, PendingDecision
from assurance.pipeline.verifier_runner import Examined, Inquiry
from assurance.runtime.conversation_log import ConversationLog, by_tool
from assurance.runtime.listed_actions import listed_in, tools_claimed
from assurance.runtime.redaction import APART, Masker, pieces
from assurance.runtime.session_history import Recalled, SessionHistory, tool_of
from assurance.runtime.tool_arguments import fingerprint
from assurance.verifier.backends import Backend

T = TypeVar("T")

KEY = "assurance"
"""Of the decision in an event's `custom_metadata`."""

logger = logging.getLogger("assurance")

# Not the loop's own pool, which a slow ledger would fill, and on which name look-ups wait.
_THREADS = ThreadPoolExecutor(32, "assurance")
SLOW_THREADS = ThreadPoolExecutor(8, "assurance-world")
"""For what waits on the world, so that it keeps no other session from its record."""
_SCANNED_ON_THE_LOOP = 8192
"""Characters. A scan of fewer costs less than the hand-over to a thread."""
_PLAIN_ID = re.compile(r"[\w.:/=+-]{1,128}", re.ASCII)
_ADKS_INVOCATION_ID = re.compile(r"e-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_OVERLAP = 16
"""Records read for the class, since the latest may be of a turn that ran beside the one that raised it."""
_FRESH, _UNDATED = "f", "u"
_TOO_LARGE = ruling(Tier.R4, "FIN-AI-013", "the text or its evidence is over an item's limits")


async def off_loop(work: Callable[[], T], threads: ThreadPoolExecutor = _THREADS) -> T:
    """In the caller's context, so that spans join ADK's trace."""
    return await asyncio.get_running_loop().run_in_executor(threads, contextvars.copy_context().run, work)


def _bounded(name: str, form: re.Pattern[str]) -> str:
    """Clients choose ids and entries last for ever, so an id of any other form goes in as its digest."""
    return name if form.fullmatch(name) else f"#{sha256(name.encode(errors='backslashreplace')).hexdigest()}"


@dataclass(frozen=True)
class Decision:
    evidence: ControlEvidence | None
    """None if no record could be written."""
    notice: str
    """What stands in place of what is not released."""

    @property
    def released(self) -> bool:
        return self.evidence is not None and self.evidence.released

    @cached_property
    def summary(self) -> dict[str, Any]:
        if self.evidence is None:
            return {"released": False, "reason": "no record could be written, so nothing is released"}
        summary: dict[str, Any] = to_jsonable_python(self.evidence.summary())
        return summary


class InvocationState:
    def __init__(
        self,
        assessor: Assessor,
        invocation: InvocationContext,
        plugin: str,
        index: int,
        ask_scope: scope.Scope | None = None,
    ) -> None:
        self.assessor, self.policy = assessor, assessor.policy
        self.context = context = Context(
            door=plugin,
            plugin_index=index,
            app=_bounded(invocation.app_name, _PLAIN_ID),
            session=_bounded(invocation.session.id, _PLAIN_ID),
            invocation=_bounded(invocation.invocation_id, _ADKS_INVOCATION_ID),
        )
        self.requester: str = to_jsonable(invocation.user_id)
        self.memory, self.masker = SessionHistory(context, self.requester), Masker(self.policy)
        self._invocation = sha256(f"{context.app} {context.invocation}".encode()).hexdigest()[:12]

        self.question: str | None = None
        self.agent: LlmAgent | None = None
        """The latest to start or to respond. Its model is the verifier `auto`."""
        self.data_class: str = self.policy.data_class or "SENSITIVE"
        """The strictest class that the session has read."""
        self.steps: list[dict[str, Any]] = []
        self.provenance: dict[str, Any] = {}
        self.usage: dict[str, int] = {}
        self._sources: dict[object, Source] = {}
        self._earlier: list[Source] = []
        self.held_earlier = False
        """Whether an answer of an earlier turn went to review, and so may wait for its delivery."""
        self.conversation = ConversationLog()
        self.loaded: dict[str, str] = {}
        """By file name, the text of artifacts that were loaded and that no model has been given yet."""
        self._ask_scope = ask_scope and partial(ask_scope, scope.request_of(invocation))
        self._scope: dict[str, Any] = scope.UNKNOWN if ask_scope else {}

        self.undecided: dict[str, Decision | None] = {}
        """Model texts that other hooks are reading, each with its decision if one was needed early."""
        self.released_texts: set[str] = set()
        """Each string that was released, alone or as a value of a JSON answer, and each notice."""
        self.endings = Endings()
        self.only_chats = True
        """False once an agent or node has run whose answer may be for another, not for the requester."""
        self.noticed: set[str] = set()
        """The ids of the held inner answers whose notice was a reply to the requester."""
        self.tail = ""
        """The end of what has gone out, since a secret may be split between two events."""
        self.hidden_args: dict[str | None, Any] = {}
        """By call id, the arguments that events show only masked."""
        self.hidden_results: dict[str, Any] = {}
        """By the reference that events show, the results that only an internal model may read."""
        self._shown: dict[tuple[str, bool], Decision] = {}
        self._clean: set[str] = set()
        """What a scan has passed. A result comes by again in its event and in each later request."""

    async def load_history(self) -> Decision | None:
        """Read earlier turns from the ledger. If that fails, the decision that ends this one."""
        try:
            self.data_class, recalled, self.held_earlier = await off_loop(self._load_history)
            self._earlier, self.conversation = recalled.sources, ConversationLog(recalled.conversation)
        except Exception as error:
            self.data_class = "SENSITIVE"
            return self.failure(error)
        if self._ask_scope:
            try:
                self._scope = await scope.fields_of(await off_loop(self._ask_scope))
            except Exception as error:
                logger.error(
                    "The app's `scope` failed, so this turn's answers are held: %s", safe_message(error)
                )
        return None

    def _load_history(self) -> tuple[str, Recalled, bool]:
        rules = (rule.data_class for rule in self.policy.tools.values())
        rises = strictest(self.data_class, *rules, *self.policy.sources.given)
        with self.assessor.ledger.read() as view:
            records, sources, parts = self.memory.recall(view, 1 if rises == self.data_class else _OVERLAP)
            held = bool(records) and self.memory.has_held_answer(view)
        # A call's record precedes its result, so the result's class may be in no record yet.
        ran = [tool_of(record) for record in records if record.subject == "tool_call" and record.released]
        classes: list[str | None] = [rule.data_class for name in ran if (rule := self.policy.tools.get(name))]
        if sources:
            # A source that has aged would hold every later answer, even one that does not rest on it.
            probe = Item(id="earlier", content="", sources=tuple(sources))
            classes += self.policy.sources.classes(probe)
            ages = self.assessor.check_runner.freshness(probe, self.assessor.today()) or _FRESH * len(sources)
            sources = [one for one, age in zip(sources, ages, strict=False) if age in (_FRESH, _UNDATED)]
        classes += (record.data_class or "SENSITIVE" for record in records)  # None stands for an unknown one.
        return strictest(self.data_class, *classes), Recalled(records, sources, parts), held

    def read(self, sources: Iterable[Source]) -> list[Source]:
        """Gives them back with the classes that the registry holds them to."""
        classified = [self.policy.sources.classified(source, self.data_class) for source in sources]
        for source in classified:
            # A copy without its labels must not take the place of one that has them.
            labels = source.fetched_at, source.other_names, source.is_marked_withdrawn(date.max)
            self._sources[source.text, source.id, source.uri, source.title, source.data_class, labels] = (
                source
            )
            self.data_class = strictest(self.data_class, source.data_class)
        return classified

    async def read_file(self, name: str, text: str) -> None:
        """Take an attached or loaded text as a source."""
        masked, today = await self.masked(to_jsonable(text[:MAX_SOURCE_CHARS])), self.assessor.today()
        fields = {"text": masked, "title": to_jsonable(name)}
        self.read([observed_source(fields, labels_in(masked), self.data_class, today)])

    def read_class(self, value: Any) -> str:
        """Take on the class that a value states although it is no source. Returns that class."""
        stated = strictest("PUBLIC", *labels_in(value).classes)
        self.data_class = strictest(self.data_class, stated)
        return stated

    def evidence(self) -> dict[str, Any]:
        """As an item's fields. This turn's sources come first, so a citation's number counts from them."""
        texts = {source.text for source in self._sources.values()}
        sources = [*self._sources.values(), *(one for one in self._earlier if one.text not in texts)]
        return {"sources": sources, "conversation_evidence": self.conversation.parts()}

    def id_prefix(self, name: str) -> str:
        return f"{name}:{self._invocation}:"

    def shown(self, text: str, *, aside: bool = False) -> Decision | None:
        """The decision by which this text, an answer or a notice, may be in an event."""
        return self._shown.get((as_text(try_parse_json(text)).strip(), aside))

    def show(self, text: str, decision: Decision, *, aside: bool = False) -> None:
        value = try_parse_json(text)
        self._shown[as_text(value).strip(), aside] = decision
        self.released_texts.update(said.strip() for said in (text, *strings(value)))

    def forget(self, text: str) -> None:
        """Require a new decision on a text that was released earlier. A notice needs none."""
        if (decision := self.shown(text)) and decision.released:
            del self._shown[as_text(try_parse_json(text)).strip(), False]

    async def assess(self, text: str, *, aside: bool = False) -> Decision:
        """Decide on an answer, or on an aside: a thought, or text beside a call."""
        content = to_jsonable(text)
        if "\\u" in content:  # In JSON, an escape would hide a digit from the checks.
            content = as_text(try_parse_json(content))
        cut = len(self.tail)
        if cut and any(
            hit.span[0] < cut < hit.span[1] for hit in self.masker.hits(self.tail + content[:256])
        ):
            content = self.tail + content
        ending = {"finish_reason": reason} if (reason := self.endings.reason(text)) else {}
        name = "aside" if aside else "answer" if self.only_chats else INNER_ANSWER
        fields = self._fields(name, content) | {
            **self.evidence(),
            "steps": list(self.steps),
            "provenance": self.provenance | ending or None,
            "usage": dict(self.usage) or None,
        }
        if not aside:
            fields |= self._scope | {"actions": listed_in(content, self.assessor.check_runner.claims)}
        slow = not aside and bool(fields["actions"] or self.assessor.check_runner.claims.tasks)
        examine = partial(self._examined, aside, self.conversation.calls_of_this_turn())
        verifier = self.assessor.verifier
        backend = own_model(self.agent, self.policy) if verifier.use == "auto" else verifier.backend
        decision = await self._decide(fields, examine, slow=slow, backend=None if aside else backend)
        if decision.released:
            self.show(text, decision, aside=aside)
            self.masker.release(text)
        else:
            self.masker.withhold(text, decision.notice, excerpts=not aside)
        return decision

    def _observe(self, item: Item, calls: list[ConversationPart]) -> Observed | None:
        check_runner = self.assessor.check_runner
        claimed, allowed = tools_claimed(item, check_runner.claims), Counter[str]()
        if claimed:
            with self.assessor.ledger.read() as view:
                for tool, _, count in self.memory.called(view):
                    allowed[tool] += count
            allowed -= Counter(step.tool for step in item.steps)
        return check_runner.observe(item, by_tool(calls, claimed, allowed))

    def _examined(self, aside: bool, calls: list[ConversationPart], item: Item) -> PendingDecision:
        # An aside ends no task, so it is not held to one's contract.
        judged = item.model_copy(update={"operation": "aside"}) if aside else item
        observed = self._observe(judged, calls)
        examination, ruled = self.assessor.check_runner.evaluate(judged, self.assessor.today(), observed)
        if not aside:
            return self._draft(item, "answer", examination, None)
        if ruled.route is Route.HUMAN_REVIEW:
            ruled = ruling(Tier.R4, "FIN-AI-021", f"no person is asked to judge an aside ({ruled.reason})")
        return self._draft(item, "aside", examination, lambda _: ruled)

    async def record(
        self,
        subject: Subject,
        name: str,
        content: str,
        rule: RoutingDecision | Callable[[Item], DecideInTransaction],
        *,
        sensitive: bool = False,
        **fields: Any,
    ) -> Decision:
        """Commit the ruling on something other than an answer. A callable `rule` is prepared off the loop."""
        # Shadow mode enforces what this check fails.
        found = {"sensitive_data": CheckResult(status=Status.FAIL)} if sensitive else {}

        def draft(item: Item) -> PendingDecision:
            if subject == "tool_call" and item.content != content:
                item = item.model_copy(update={"meta": fingerprint(self.assessor.ledger, content)})
            prepared = (lambda _: rule) if isinstance(rule, RoutingDecision) else rule(item)
            return self._draft(item, subject, CheckResults(found), prepared)

        return await self._decide(self._fields(name, content) | {"operation": name} | fields, draft)

    def _fields(self, name: str, content: str) -> dict[str, Any]:
        return {
            "id": self.id_prefix(name) + secrets.token_hex(5),
            "content": content,
            "question": self.question and self.question[:MAX_ANSWER_CHARS],
            "requester": self.requester,
            "data_class": self.data_class,
        }

    def _draft(
        self, item: Item, subject: Subject, examination: CheckResults, rule: DecideInTransaction | None
    ) -> PendingDecision:
        today = self.assessor.today()
        return PendingDecision(item, today, self.context, examination, "observed", subject, rule, unique=True)

    async def _decide(
        self,
        fields: dict[str, Any],
        prepare: Callable[[Item], PendingDecision],
        *,
        slow: bool = False,
        backend: Backend | None = None,
    ) -> Decision:
        verifier = self.assessor.verifier

        def commit(draft: PendingDecision) -> ControlEvidence:
            return self.assessor.commit([draft])[0].evidence

        def commit_or_inquire() -> ControlEvidence | tuple[PendingDecision, Inquiry]:
            try:
                item = Item.model_validate(fields)
            except ValidationError:
                kept = {key: fields[key] for key in ("id", "requester", "data_class")}
                item = Item(content=fields["content"][:MAX_ANSWER_CHARS], **kept)
                draft = self._draft(item, "unreadable_row", CheckResults(), lambda _: _TOO_LARGE)
            else:
                draft = prepare(self.assessor.check_runner.mask(item, self.masker.known))
            examined = Examined(draft.item, draft.as_of, draft.examination)
            inquiry = verifier.inquiry(examined, backend) if draft.subject == "answer" else None
            return (draft, inquiry) if inquiry else commit(draft)

        try:
            evidence = await off_loop(commit_or_inquire, SLOW_THREADS if slow else _THREADS)
            if isinstance(evidence, tuple):
                draft, inquiry = evidence
                # No thread waits for the verifier, so a slow one keeps no other session from its record.
                exchange = await asyncio.wrap_future(verifier.send(inquiry))
                await off_loop(partial(verifier.conclude, inquiry, exchange))
                evidence = await off_loop(partial(commit, draft))
        except Exception as error:
            return self.failure(error)
        notices = self.policy.notices
        notice = notices.held if evidence.route is Route.HUMAN_REVIEW else notices.blocked
        decision = Decision(evidence, notice.replace("{assessment_id}", evidence.assessment_id))
        if not evidence.released:
            self.show(decision.notice, decision)
        return decision

    def failure(self, error: Exception) -> Decision:
        # Only our own errors are known to quote nothing.
        frames = "".join(traceback.format_tb(error.__traceback__))
        cause = error if isinstance(error, AssuranceError) else f"{type(error).__name__} at\n{frames}"
        logger.error("Nothing was released: %s", cause)
        decision = Decision(None, self.policy.notices.unavailable)
        self.show(decision.notice, decision)
        return decision

    async def is_sensitive(self, value: Any) -> bool:
        unseen = [piece for piece in pieces(value) if piece not in self._clean]
        scan = partial(self.masker.hits, text := APART.join(unseen))
        if scan() if len(text) <= _SCANNED_ON_THE_LOOP else await off_loop(scan):
            return True
        self._clean.update(unseen)
        return False

    async def masked(self, value: Any, *, repeats: bool = True) -> Any:
        """A plain value without sensitive data: the very same object if it held none.

        What becomes a source keeps its `repeats` of the user's secrets until its item is masked. Else a user
        could hide a source's name from the policy by calling it a password.
        """
        if not await self.is_sensitive(value):
            return value
        masked = await off_loop(partial(self.masker.mask, value, repeats=repeats))
        return value if masked == value else masked

    async def scrubbed(self, value: T, place: str) -> T:
        """Any value without sensitive data or withheld text: the very same object if it held neither."""
        if not value:
            return value
        unquoted = self.masker.unquote(original := to_jsonable(value))
        masked: T = await self.masked(unquoted)
        if masked is not unquoted:
            ruled = ruling(Tier.R4, "FIN-AI-020", f"sensitive data was masked in {place}")
            await self.record("masking", "masked", as_text(masked)[:MAX_ANSWER_CHARS], ruled, sensitive=True)
            return masked
        return value if unquoted is original or as_text(unquoted) == as_text(original) else masked
