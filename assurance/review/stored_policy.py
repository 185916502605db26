"""A policy that is read from the ledger is data: it never makes this process import a module or a model."""

from pydantic import ValidationError

from assurance.checks import BUILT_IN
from assurance.errors import PolicyError, describe
from assurance.model.entries.operation import PolicyEntry
from assurance.policy.file import load_policy
from assurance.policy.model import Policy

_SELF_CONTAINED = frozenset(BUILT_IN) - {"entailment"}


def recorded_checks(entry: PolicyEntry, trusted: Policy | None) -> tuple[Policy, Policy]:
    """The policy, and a copy without the checks that may not run here.

    `trusted` lends its own functions and models, where it has the very same check.
    """
    try:
        # A section that a later release added takes its default.
        policy = Policy.model_validate(load_policy("default").as_json() | entry.policy)
    except ValidationError as error:
        raise PolicyError(
            f"the policy in entry {entry.index} cannot be used here ({describe(error)}); "
            "use the release and the extras that recorded it"
        ) from None
    runnable = {
        name: settings
        for name, settings in policy.checks.items()
        if name in _SELF_CONTAINED or (trusted and trusted.checks.get(name) == settings)
    }
    # A copy of the trusted policy, since that one knows the folder that its modules lie in.
    return policy, (trusted or policy).model_copy(update={**dict(policy), "checks": runnable})
