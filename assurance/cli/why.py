"""`assure why`."""

from collections.abc import Iterator
from textwrap import indent
from typing import Any

import click

from assurance.audit.search import awaits_delivery
from assurance.cli.options import json_option, ledger_option
from assurance.cli.output import command_line, print_json, safe
from assurance.gcp.trace import in_words, trace_link
from assurance.ledger import Ledger
from assurance.ledger.outcomes import those_that_went_out
from assurance.model.results import MAX_FINDINGS, Finding
from assurance.model.routes import RULES
from assurance.review.packet import ORIGINS, Packet, describe_event, read_packet
from assurance.review.status import AssessmentStatus

_EXCERPT_CHARS = 600


@click.command()
@click.argument("identifier", metavar="ID")
@click.option("--full", is_flag=True, help="Show whole sources, the whole conversation and the whole policy.")
@ledger_option
@json_option
def why(identifier: str, full: bool, ledger: str | None, as_json: bool) -> None:
    """Explain a decision: its text, sources and policy as they were, and its findings, path and history.

    ID is an assessment's id, or an item's id for its latest version.
    """
    with Ledger(ledger) as opened, opened.read() as view:
        packet = read_packet(view, identifier)
        went_out = bool(those_that_went_out(view, [packet.evidence.index]))
    if as_json:
        print_json(packet.as_json() | {"went_out": went_out})
    else:
        _show(packet, ledger, full=full, went_out=went_out)


def _show(packet: Packet, ledger: str | None, *, full: bool, went_out: bool) -> None:
    evidence, item = packet.evidence, packet.item
    headline = f"{evidence.item_id}: {packet.status}, {evidence.tier} {evidence.route}"
    if packet.status is AssessmentStatus.RELEASED and evidence.mode == "shadow":
        headline += " (SHADOW MODE: the route was not enforced)"
    if awaits_delivery(evidence, packet.status, went_out):
        headline += " (not delivered)"
    click.secho(safe(headline), bold=True)
    sections = {
        "Decision": _decision(packet),
        "Conversation so far": packet.conversation(full=full),
        "Question": [item.question] if item.question else [],
        "Answer" if evidence.subject == "answer" else evidence.subject.replace("_", " ").capitalize(): [
            f"Erased on {packet.erasure.time[:10]}, with its question and sources."
            if packet.erasure
            else item.content
        ],
        "Findings": [line for finding in evidence.findings for line in finding_lines(packet, finding)],
        "Masked": [mask.describe() for mask in item.masking().masks[: None if full else MAX_FINDINGS]],
        "Verifier": _verifier(packet),
        **packet.details.sections(),
        "Arithmetic and other grounds": [
            line for note in packet.other_notes for line in finding_lines(packet, note)
        ],
        f"Sources ({ORIGINS[evidence.evidence_origin]})": _sources(packet, full),
        "Checks": _checks(packet),
        "Policy": _policy(packet, full),
        "Path": [" > ".join(evidence.trajectory)],
        "History": map(_event, packet.history),
        "Choices": _choices(packet, ledger),
    }
    for heading, lines in sections.items():
        # The indent keeps a line of the user's text from looking like a heading.
        if text := "\n".join(lines):
            click.echo(f"\n{click.style(heading, bold=True)}\n{indent(safe(text), '  ')}")


def _decision(packet: Packet) -> Iterator[str]:
    evidence = packet.evidence
    yield f"{evidence.policy_id}: {RULES[evidence.policy_id].meaning}"
    yield f"Decided by {evidence.decided_by}: {evidence.reason}"
    risk = f"Risk {evidence.risk:.2f}" if evidence.rated else "Risk not rated"
    yield f"{risk}, class {evidence.data_class or 'unknown'}, as of {evidence.as_of}"
    yield f"Assessment {evidence.assessment_id}, entry {evidence.index}, through {evidence.context.door}"
    if agent := packet.agent:
        yield f"{'Called' if evidence.subject == 'tool_call' else 'Said'} by the agent {agent}"
    if evidence.repairs:
        yield f"The model rewrote it from the draft {evidence.repairs}"
    if evidence.trace_id:
        yield in_words(evidence.trace_id, evidence.time, trace_link(evidence.trace_id, evidence.time))


def _excerpt(text: str, most: int | None = _EXCERPT_CHARS) -> str:
    return (
        text
        if most is None or len(text) <= most
        else f"{text[:most]}… ({len(text) - most:,} more characters)"
    )


def finding_lines(packet: Packet, finding: Finding) -> Iterator[str]:
    """Describe a finding, and quote the words of the answer and of the evidence that it is about."""
    yield f"{finding.code} ({finding.check}): {finding.message}"
    if finding.span and (quoted := packet.item.content[slice(*finding.span)]):
        yield f"    answer: {_one_line(quoted)}"
    yield from _quotes(packet, finding)


def _one_line(text: str) -> str:
    return _excerpt(" ".join(text.split()))


def _quotes(packet: Packet, finding: Finding) -> Iterator[str]:
    if arithmetic := packet.arithmetic(finding):
        yield f"    equals: {_one_line(arithmetic)}"
    for passage in finding.passages:
        if quote := packet.quote(passage):
            kind = "source " if packet.is_in_a_source(passage) else ""
            yield f"    {kind}{packet.source_label(passage)}: {_one_line(quote)}"


def _verifier(packet: Packet) -> Iterator[str]:
    if packet.verifier_summary:
        yield packet.verifier_summary
        for note in packet.verifier_quotes:
            yield _one_line(packet.item.content[slice(*note.span)] if note.span else "")
            yield from _quotes(packet, note)


def _sources(packet: Packet, full: bool) -> Iterator[str]:
    item = packet.item
    for source_id, source in zip(item.source_labels(), item.sources, strict=True):
        dated = f"retrieved {source.fetched_at}" if source.fetched_at else "undated"
        yield f"[{source_id}] " + ", ".join(
            filter(None, (source.title, source.uri, source.data_class, dated))
        )
        yield indent(_excerpt(source.text.strip(), None if full else _EXCERPT_CHARS), "    ")
    for uri in dict.fromkeys((*item.claimed_sources, *item.citations, *item.source_fetched_at)):
        fetched = item.source_fetched_at.get(uri)
        cited = "cited" if uri in item.citations else "not cited"
        yield f"{uri}, {cited}, " + (f"retrieved {fetched}" if fetched else "undated")
    for claim in item.numeric_claims:
        yield f"{claim.claim or 'A figure'}: {claim.value} in the answer, {claim.source_value} in its source"


def _checks(packet: Packet) -> Iterator[str]:
    evidence = packet.evidence
    for role, results in (("required", evidence.required), ("advisory", evidence.advisory)):
        for name, result in results.items():
            score = "" if result.score is None else f", score {result.score:.2f}"
            yield f"{result.status:<15}{name} ({role}{score})"
    if evidence.plan and evidence.plan.planner:
        outcome = f"failed ({evidence.plan.fallback}), so all ran" if evidence.plan.fallback else "chose them"
        yield f"Advisory checks: {evidence.plan.planner} {outcome}."


def _policy(packet: Packet, full: bool) -> Iterator[str]:
    policy = packet.policy
    yield f"{policy.name}, digest {policy.policy_digest[:16]}, on record since {policy.time[:19]}Z"
    for key, words in (("version", "Version"), ("author", "Written by"), ("approver", "Approved by")):
        if value := policy.policy.get(key):
            yield f"{words} {_one_line(value)}"
    if full:
        import yaml

        yield yaml.safe_dump(policy.policy, allow_unicode=True, default_flow_style=None).rstrip()
    else:
        yield "--full shows it, and whole sources, as they were."


def _event(event: dict[str, Any]) -> str:
    return f"{event['time'][:19]}Z  {event['assessment_id']}  {describe_event(event)}"


def _choices(packet: Packet, ledger: str | None) -> Iterator[str]:
    evidence = packet.evidence
    events = (event for event in packet.history if event["assessment_id"] == evidence.assessment_id)
    if packet.status is AssessmentStatus.BLOCKED:
        yield "No one can release this. Correct it, and assess it as a new version."
    elif evidence.opens and not any(event.get("closes") for event in events):
        signed = [evidence.assessment_id, "--reviewer", "NAME", "--reason", "TEXT"]
        if evidence.opens == "audit":
            yield "It has gone out, and is a sample: approve it if it was good, or reject it if it was bad."
        yield from (command_line(["review", verdict, *signed], ledger) for verdict in ("approve", "reject"))
        if (evidence.opens, evidence.subject) == ("review", "answer"):
            yield command_line(["review", "edit", *signed, "--content", "TEXT"], ledger)
