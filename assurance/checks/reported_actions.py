"""Compare the actions that an answer reports with the calls that ran.

Use `context.cached(reported_actions)`.
"""

import re
from typing import NamedTuple

from assurance._util.json import as_text
from assurance.checks.attempts import attempts
from assurance.checks.base import CheckContext
from assurance.checks.evidence import RecordedCall, calls, is_conversation, passages, user_messages
from assurance.checks.related_evidence import unrelated_places
from assurance.checks.segmentation import Statement, answer_sentences, statements
from assurance.languages import LANGUAGES
from assurance.text.clauses import NEGATION
from assurance.text.effects import ANY, EFFECT_OF, Report, effects_of_tool, may_report_own_action, reports_in
from assurance.text.figures import figures
from assurance.text.lexicon import senses
from assurance.text.non_claims import is_question
from assurance.text.normalize import fold
from assurance.text.words import one_script, terms

MAX_REPORTS = 200
_LIKELY = 0.5
_SHORT = 60
_ARGUMENT_CHARS = 4_000
_TELLS_OF_FAILURE = re.compile(LANGUAGES.pattern("actions.tells_of_failure"))
_PENDING = LANGUAGES.pattern("actions.pending")
_SAYS_PENDING = re.compile(_PENDING)
_ONLY_STARTED = re.compile(f"{_PENDING}|{LANGUAGES.pattern('actions.only_started')}")
"""Phrases with which an answer truthfully describes a call that is still pending."""
_SAYS_EARLIER = re.compile(LANGUAGES.pattern("actions.says_earlier"))
_ASKS_WHETHER = re.compile(LANGUAGES.pattern("actions.asks_whether"))
_THE_FIRM_DID = re.compile(LANGUAGES.pattern("actions.the_firm_did"))
_STATES_A_RULE = re.compile(LANGUAGES.pattern("actions.states_a_rule"), re.IGNORECASE)


class ReportedAction(NamedTuple):
    statement: Statement
    report: Report
    is_done: bool
    call: RecordedCall | None
    """The call that did the action, or that failed to do it."""
    is_linked: bool = True
    """False if the call has no word, id or effect in common with the report."""


def reported_actions(context: CheckContext) -> list[ReportedAction]:
    actions: list[ReportedAction] = []
    for statement in context.cached(answer_sentences):
        if statement.agrees is None and not is_question(statement.whole) and len(actions) < MAX_REPORTS:
            for report in reports_in(statement.whole) if _may_report(context, statement) else ():
                if action := _judged(context, statement, report):
                    actions.append(action)
    actions += _hidden_failures(context)
    # If a report describes a call, that call cannot also confirm a report that shares nothing with it.
    described = [reported.call for reported in actions if reported.is_done and reported.is_linked]
    return [
        reported._replace(is_done=False, call=None)
        if not reported.is_linked and reported.call in described
        else reported
        for reported in actions
    ]


def _hidden_failures(context: CheckContext) -> list[ReportedAction]:
    """Return the claims that repeat a failed call's amount, if the answer mentions no failure.

    So "Mia has received $250" needs no known verb to be a false report.
    """
    if not context.cached(calls):
        return []  # Only a known call has arguments.
    latest = {
        attempt.call.part.tool: attempt.call
        for attempt in context.cached(attempts)
        if attempt.call.is_of_this_turn
    }
    if not latest or any(call.part.outcome != "failed" for call in latest.values()):
        return []
    if context.cached(_tells_of_trouble):
        return []
    return [
        ReportedAction(statement, Report("", True, statement.text), False, call)
        for call in latest.values()
        for statement in context.cached(statements)[:MAX_REPORTS]
        if not is_question(statement.whole) and _repeats_an_amount(statement, call)
    ]


def _tells_of_trouble(context: CheckContext) -> bool:
    text = _normalised(context.item.content)
    return bool(NEGATION.search(text) or _TELLS_OF_FAILURE.search(text))


def _repeats_an_amount(statement: Statement, call: RecordedCall) -> bool:
    argument_values = {
        figure.value
        for figure in figures(as_text(call.part.args or "")[:_ARGUMENT_CHARS])
        if not figure.casual
    }
    return any(
        figure.unit.dimension == "money" and figure.value in argument_values
        for figure in figures(statement.text)
    )


def _may_report(context: CheckContext, statement: Statement) -> bool:
    """Return whether the sentence may report an action.

    This quick test skips most sentences of a document.
    """
    return (
        statement.kinds.fact < 0.98
        or not statement.is_claim
        or "I" in statement.whole
        or len(statement.whole) < _SHORT
    ) and (_is_likely_a_report(context, statement) or may_report_own_action(statement.whole))


def _is_likely_a_report(context: CheckContext, statement: Statement) -> bool:
    return statement.kinds.action >= _LIKELY or (not context.cached(calls) and context.cached(_only_failures))


def _judged(context: CheckContext, statement: Statement, report: Report) -> ReportedAction | None:
    """Compare a report with the calls.

    Return None if it is not about the agent's work, or if a source describes the same event.
    """
    verb = report.verb
    if not (_is_likely_a_report(context, statement) or (report.is_own and (verb in EFFECT_OF or not verb))):
        return None
    fits = [
        (fit, attempt.call)
        for attempt in context.cached(attempts)
        if (fit := attempt.fit(report)) is not None
    ]
    fit, call = max(reversed(fits), key=lambda pair: pair[0]) if fits else ((), None)
    if call and call.part.outcome == "failed" and context.cached(_tells_of_trouble):
        call = _sibling_that_worked(call, [other for other_fit, other in fits if other_fit == fit]) or call
    if call and _call_confirms(context, call, report):
        can_be_compared = report.is_own and report.verb and report.clause.isascii()
        return ReportedAction(statement, report, True, call, any(fit) or not can_be_compared)
    if not (call and call.is_of_this_turn):
        has_calls = bool(context.cached(calls)) or context.cached(is_conversation)
        # "We mailed it on Monday" tells what the firm did, and "I've mailed it" what the agent did.
        is_the_agents = report.is_own and has_calls and not _THE_FIRM_DID.search(_normalised(statement.whole))
        if not is_the_agents and _is_on_record(context, verb):
            return None
        if not has_calls and not (report.is_own and EFFECT_OF.get(verb, ANY) != ANY):
            return None
    return ReportedAction(statement, report, False, call)


def _sibling_that_worked(failed: RecordedCall, alike: list[RecordedCall]) -> RecordedCall | None:
    """Return a successful call of the same tool in this turn, if there is one.

    If one of two books was renewed, an answer that mentions the failure may also report the success.
    """
    siblings = (call for call in alike if call.is_of_this_turn and call.part.tool == failed.part.tool)
    return next((call for call in siblings if call.part.outcome == "succeeded"), None)


def _only_failures(context: CheckContext) -> bool:
    if not (outcomes := [attempt.call.part.outcome for attempt in context.cached(attempts)]):
        return False
    sources = set(range(len(context.item.sources))) - {
        source for source, _ in context.cached(unrelated_places)
    }
    return outcomes == ["failed"] * len(sources)


def _call_confirms(context: CheckContext, call: RecordedCall, report: Report) -> bool:
    if call.part.outcome == "pending":
        is_settled = (
            report.is_own
            and EFFECT_OF.get(report.verb, ANY) != ANY
            and not _ONLY_STARTED.search(report.clause)
        )
        return bool(
            _SAYS_PENDING.search(_normalised(context.item.content))
            if is_settled
            else _ONLY_STARTED.search(_normalised(context.item.content))
        )
    if call.part.outcome != "succeeded":
        return False
    if call.is_of_this_turn or _SAYS_EARLIER.search(report.clause):
        return True
    # An earlier call does not carry out what the user has only now asked for.
    request = _normalised("".join(context.cached(user_messages)[-1:]))
    effect = EFFECT_OF.get(report.verb, ANY)
    asks_for_it = any(term == report.verb or ANY != EFFECT_OF.get(term) == effect for term in terms(request))
    return not (asks_for_it and not _ASKS_WHETHER.search(request))


def _normalised(text: str) -> str:
    return one_script(fold(text)).lower()


def _is_on_record(context: CheckContext, verb: str) -> bool:
    """Return whether a source describes such an event, in a field with the verb or in a sentence."""
    effect = EFFECT_OF.get(verb, ANY)
    # Skip calls that failed or had an effect, since the report was already compared with them.
    settled = (
        call
        for call in context.cached(calls)
        if call.part.outcome == "failed" or effects_of_tool(call.part.tool)
    )
    skipped = {position for call in settled for position in call.results}
    unrelated = context.cached(unrelated_places)
    for passage in context.cached(passages):
        if passage.source >= len(context.item.sources):
            break
        if passage.source in skipped or (passage.source, passage.span) in unrelated:
            continue
        if effect == ANY and passage.leaf:
            return True
        has_verb = senses([verb])[0] in senses(passage.terms) or any(
            ANY != EFFECT_OF.get(term) == effect for term in passage.terms
        )
        if has_verb and (passage.leaf or not _STATES_A_RULE.search(passage.text)):
            return True
    return False
