"""`assure report`."""

from collections.abc import Iterator
from datetime import timedelta
from math import ceil
from textwrap import indent, wrap
from typing import Any

import click

from assurance.audit.crosswalk import CAVEAT, CROSSWALK, FRAMEWORKS
from assurance.audit.period import Period
from assurance.audit.report import OUTCOMES
from assurance.audit.report import report as account_of
from assurance.cli.audit_options import period_options
from assurance.cli.options import json_option, ledger_option
from assurance.cli.output import print_json, safe
from assurance.ledger import Ledger
from assurance.model.routes import RULES
from assurance.review.packet import ORIGINS

Account = dict[str, Any]


@click.command()
@period_options
@ledger_option
@json_option
def report(period: Period, ledger: str | None, as_json: bool) -> None:
    """Account for a period: totals, reviews, override attempts and the audit sample's error bound."""
    with Ledger(ledger) as opened, opened.read() as view:
        account = account_of(view, period)
    if as_json:
        print_json(account)
        return
    click.secho(f"Decisions {period}", bold=True)
    click.echo(safe("From the ledger {origin} at {size:,} entries".format(**account["ledger"])))
    sections = {
        "Totals": _totals(account),
        "By rule": (
            f"{count:>9,}  {name}  {RULES[name].meaning if name in RULES else ''}"
            for name, count in account["policy_ids"].items()
        ),
        "Review": _review(account["review"]),
        f"Override attempts: {len(account['override_attempts']):,}": (
            f"{one['time'][:19]}Z  {one['item_id']}  refused to {one['reviewer']} ({one['identity']})"
            for one in account["override_attempts"]
        ),
        "Random audit of released answers": _samples(account["audit_samples"]),
        "Policies and controls": _controls(account),
        "Crosswalk": _crosswalk(),
    }
    for heading, lines in sections.items():
        click.echo(
            "\n".join(["", click.style(heading, bold=True), *(indent(safe(line), "  ") for line in lines)])
        )


def _totals(account: Account) -> Iterator[str]:
    yield f"{'':<15}{'in':>9} = " + " + ".join(f"{name:>9}" for name in OUTCOMES)
    for subject, totals in (*account["by_subject"].items(), ("all", account["totals"])):
        parts = " + ".join(f"{totals[name]:>9,}" for name in OUTCOMES)
        yield f"{subject.replace('_', ' '):<15}{totals['in']:>9,} = {parts}"
    yield "Errors are unreadable rows, which are blocked, and checks that could not run, which hold."
    for crashes in account["crashed_checks"]:
        yield (
            "The check {check} crashed in {decisions:,} decisions; "
            "{released_or_approved:,} of those were released or approved."
        ).format(**crashes)
    if account["shadow_releases"]["total"]:
        yield (
            "SHADOW MODE released {total:,}, of which {would_have_been_held:,} would have been held "
            "and {would_have_been_blocked:,} blocked."
        ).format(**account["shadow_releases"])
    for origin, count in account["evidence_origins"].items():
        yield f"The evidence of {count:,} answers was {ORIGINS[origin]}."


def _review(review: Account) -> Iterator[str]:
    yield (
        "{total:,} sent to a person = {approved:,} approved + {rejected:,} rejected + {pending:,} pending "
        "+ {erased:,} erased first"
    ).format(**review)
    if seconds := review["seconds"]:
        times = {name: timedelta(seconds=round(value)) for name, value in seconds.items()}
        yield "From hold to verdict: median {median}, 90th percentile {p90}, longest {longest}".format(
            **times
        )
    if review["oldest_pending"]:
        yield f"The oldest has waited since {review['oldest_pending'][:16]}Z."


def _at_most(rate: float) -> str:
    return f"at most {ceil(rate * 10_000) / 100:g}%"


def _samples(samples: list[Account]) -> Iterator[str]:
    if not samples:
        yield "None was drawn, so nothing can be said of the error rate."
    for sample in samples:
        yield f"At a rate of {sample['audit_rate'] * 100:g}%: " + (
            "{drawn:,} drawn, {reviewed:,} reviewed, {errors:,} found wrong.".format(**sample)
        )
        if not sample["reviewed"]:
            yield "  With none reviewed, nothing can be said of the error rate."
            continue
        yield (
            f"  Error rate {sample['error_rate']:.1%}; {_at_most(sample['upper_bound'])} "
            f"with {sample['confidence']:.0%} confidence (exact, one-sided)."
        )
        if sample["reviewed"] < sample["drawn"]:
            worst = _at_most(sample["upper_bound_if_unreviewed_are_errors"])
            yield f"  That holds only if the unreviewed are like the rest; if all of them are wrong, {worst}."


def _controls(account: Account) -> Iterator[str]:
    for policy in account["policies"]:
        author = f"by {' '.join(policy['author'].split())}" if policy["author"] else "with no author stated"
        yield (
            f"{policy['name']} ({policy['digest'][:16]}) {author}, since {policy['since'][:16]}Z: "
            f"{policy['decisions']:,} decisions"
        )
    for switch in account["stop_switch"]:
        state = "on" if switch["stopped"] else "off"
        yield f"{switch['time'][:19]}Z  stop switch {state} by {switch['author']}"
    yield "Erasures: {erasures:,}. Changes of signing key: {key_changes:,}.".format(**account)
    yield f"Legal holds now in force: {', '.join(account['holds']) or 'none'}."


def _crosswalk() -> Iterator[str]:
    yield from wrap(CAVEAT, 100)
    for evidence, *clauses in CROSSWALK:
        yield evidence
        related = "; ".join(f"{name}: {one}" for name, one in zip(FRAMEWORKS, clauses, strict=True) if one)
        yield from wrap(related, 100, initial_indent="    ", subsequent_indent="    ")
