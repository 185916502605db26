"""`assure policy`."""

import click
import yaml

from assurance.cli.options import json_option, policy_option
from assurance.cli.output import print_json, say
from assurance.model.routes import RULES
from assurance.pipeline.check_runner import CheckRunner
from assurance.pipeline.verifier_runner import VerifierRunner
from assurance.policy.file import load_policy


@click.group()
def policy() -> None:
    """Check a policy file, or list the policy ids."""


@policy.command()
@policy_option
@json_option
def show(policy: str | None, as_json: bool) -> None:
    """Print the policy as it would run, with all that it extends filled in. A broken one exits 2."""
    loaded = load_policy(policy)
    VerifierRunner(CheckRunner(loaded, {}))  # These import what the policy names.
    if as_json:
        print_json({"name": loaded.name, "digest": loaded.digest(), "policy": loaded.as_json()})
    else:
        say(f"# {loaded.name}, digest {loaded.digest()}")
        say(yaml.safe_dump(loaded.as_json(), allow_unicode=True, default_flow_style=None, sort_keys=False))


@policy.command()
def ids() -> None:
    """Print each policy id with its deciding component and meaning, as a Markdown table."""
    say("| Policy id | Decided by | Meaning |\n|---|---|---|")
    for policy_id, rule in RULES.items():
        say(f"| {policy_id} | `{rule.owner}` | {rule.meaning} |")
