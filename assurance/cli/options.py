"""Options that several commands share."""

from datetime import date, datetime

import click


def _day(context: click.Context, parameter: click.Parameter, value: datetime | None) -> date | None:
    return value.date() if value else None


ledger_option = click.option(
    "--ledger", metavar="PATH|URL", help="The ledger. [default: ASSURANCE_LEDGER, else .assurance/ledger.db]"
)
policy_option = click.option(
    "--policy",
    metavar="NAME|PATH",
    help="A preset or a policy file. [default: ASSURANCE_POLICY, else default]",
)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print JSON, and nothing else, on standard output."
)
data_class_option = click.option(
    "--data-class",
    type=click.Choice(["PUBLIC", "INTERNAL", "SENSITIVE"], case_sensitive=False),
    metavar="CLASS",
    help="PUBLIC, INTERNAL or SENSITIVE, for rows that state none.",
)
as_of_option = click.option(
    "--as-of",
    type=click.DateTime(["%Y-%m-%d"]),
    callback=_day,
    metavar="YYYY-MM-DD",
    help="Age sources up to this day. [default: today]",
)
