"""Run the verifier as a step of the pipeline.

The checks run first without it, which shows whether the answer is blocked anyway. If it is not, the verifier
is asked, and the built-in checks run again with its judgements, just as they will in a replay.
"""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import islice
from typing import NamedTuple

from assurance.checks.verification_request import request_for
from assurance.llm.gemini import GeminiClient, ModelReply, Prompt
from assurance.llm.retries import failure_of
from assurance.model.item import Item
from assurance.model.routes import Route, RoutingDecision
from assurance.model.verification import Verification, VerificationRequest, Verifier
from assurance.pipeline.check_runner import CheckResults, CheckRunner, digest_of
from assurance.policy.calls import refuse_gemini_call, refuse_model_call
from assurance.verifier.backends import Backend, Generate, LanguageModel, UserFunction
from assurance.verifier.client import Exchange, VerifierClient

READERS = ("claim_support", "numeric_claim_check")
"""The checks that use judgements of claims. If none is in use, only a rule's condition needs a verifier."""

_ITEMS_AT_A_TIME = 256


class Examined(NamedTuple):
    """An item and the results of its checks."""

    item: Item
    as_of: date
    results: CheckResults


@dataclass(frozen=True)
class Inquiry:
    """An examined answer, and what a verifier is to be asked about it."""

    examined: Examined
    backend: Backend
    request: VerificationRequest


class SentInquiries:
    """Inquiries whose requests run in the background, as many at a time as the policy allows."""

    def __init__(self, runner: "VerifierRunner", inquiries: Iterable[Inquiry], *, patient: bool) -> None:
        self._runner = runner
        self._sent: list[tuple[Inquiry, Future[Exchange]]] = []
        # Copies of an item share one request.
        requests: dict[tuple[str, VerificationRequest], Future[Exchange]] = {}
        for inquiry in inquiries:
            if (key := (inquiry.examined.item.id, inquiry.request)) not in requests:
                requests[key] = runner.send(inquiry, patient=patient)
            self._sent.append((inquiry, requests[key]))

    def done(self) -> bool:
        return all(future.done() for _, future in self._sent)

    def conclude(self) -> None:
        """Wait for each reply, and update its answer's results. An interruption cancels the rest."""
        try:
            for inquiry, future in self._sent:
                self._runner.conclude(inquiry, future.result())
        finally:
            self.cancel()

    def cancel(self) -> None:
        # Cancel in reverse order, so that no waiting request starts in place of a cancelled request.
        for _, future in reversed(self._sent):
            future.cancel()


class VerifierRunner:
    """Decides what to ask the verifier, asks it, and runs the checks again with its judgements."""

    def __init__(self, check_runner: CheckRunner, stopped: Callable[[], bool] = lambda: False) -> None:
        """Load the verifier that the policy names, or raise `PolicyError`. `stopped` reads the stop switch.

        Loading may import code, so the policy must come from the user and never from a ledger.
        """
        self._check_runner, self._policy = check_runner, check_runner.policy
        self.client = VerifierClient(self._policy, stopped)
        checks = self._policy.checks
        is_read = any(name in checks and checks[name].in_use for name in READERS)
        is_read |= any(rule.demand.condition for rule in self._policy.rules)
        self.use = self._policy.verifier.use if is_read else "none"
        self.backend = self._load()
        """The policy's verifier. It is None if there is none, and under `auto`, where the plugin gives it."""
        self.meter: Callable[[str, Generate, Prompt], Awaitable[ModelReply]] | None = None
        """A wrapper that counts each request to a language model, for the caps of `assure record --live`."""
        self.on_file: dict[str, Verification] = {}
        """Judgements to use instead of asking, by the answer's text. `assure record --replay` sets them."""
        if self.backend:
            check_runner.engines["verifier"] = self.backend.name

    def _load(self) -> Backend | None:
        policy, settings = self._policy, self._policy.verifier
        name = settings.model_name
        if self.use in ("auto", "none"):
            return None
        if self.use == "gemini":
            client = GeminiClient(name, settings.region, settings.timeout_seconds, settings.concurrency)
            refuse = partial(refuse_gemini_call, name, settings.region, policy=policy)
            return LanguageModel(name, refuse, client.generate)
        if self.use == "nli":
            from assurance.verifier.nli import load_nli_model

            return load_nli_model(name, settings.revision)
        function: Verifier = self._check_runner.import_function("verifier.use", name, "request")
        # It may send the text anywhere, so it counts as a model: external unless `models` says otherwise.
        refuse = partial(refuse_model_call, name, sensitive=False, policy=policy)
        return UserFunction(f"{name}@{digest_of(function)}", refuse, function)

    def inquiry(self, examined: Examined, backend: Backend | None) -> Inquiry | None:
        """Return what to ask the verifier about an answer.

        Return None if nothing needs a judgement, no judgement could matter, or the policy forbids asking.
        """
        item, as_of, results = examined
        if recorded := self.on_file.get(item.content):
            self._check_runner.examine_again(item, as_of, results, recorded)
            return None
        if (
            backend is None
            or self._check_runner.route(item, results).route is Route.BLOCK
            or backend.refuse(self._policy.class_of(item) or "SENSITIVE")
        ):
            return None
        is_read = any(name in names for names in self._policy.checks_for(item) for name in READERS)
        try:
            context = results.context or self._check_runner.context(item, as_of, results.observed)
            request = request_for(context, with_claims=is_read)
        except Exception as error:
            failed = Verification(verifier=backend.name, failure=failure_of(error).code)
            self._check_runner.examine_again(item, as_of, results, failed)
            return None
        if self.meter and isinstance(backend, LanguageModel):
            backend = backend.through(self.meter)
        return Inquiry(examined, backend, request) if request else None

    def inquiries(self, examined: Iterable[Examined]) -> list[Inquiry]:
        """Return what to ask the policy's own verifier about these answers."""
        return [inquiry for answer in examined if (inquiry := self.inquiry(answer, self.backend))]

    def send(self, inquiry: Inquiry, *, patient: bool = False) -> Future[Exchange]:
        return self.client.send(inquiry.backend, inquiry.request, patient=patient)

    def conclude(self, inquiry: Inquiry, exchange: Exchange) -> None:
        """Update the answer's results with the verifier's reply."""
        self._check_runner.examine_again(*inquiry.examined, exchange.verification)
        inquiry.examined.results.exchange = exchange

    def ask(self, inquiries: Sequence[Inquiry], *, patient: bool) -> None:
        """Send the inquiries, wait for the replies, and update each answer's results."""
        SentInquiries(self, inquiries, patient=patient).conclude()

    def verify(self, examined: Sequence[Examined]) -> None:
        """Verify answers that will not be recorded, and update their results."""
        self.ask(self.inquiries(examined), patient=True)

    def evaluate(self, items: Iterable[Item], as_of: date) -> Iterator[tuple[CheckResults, RoutingDecision]]:
        """Check, verify and route each item, in order. Nothing is recorded, and no action is looked for."""
        runner, remaining = self._check_runner, iter(items)
        while batch := list(islice(remaining, _ITEMS_AT_A_TIME)):
            self.verify(examined := [Examined(item, as_of, runner.examine(item, as_of)) for item in batch])
            yield from ((results, runner.route(item, results)) for item, _, results in examined)
