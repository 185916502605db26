"""The policy as an immutable value. The presets contain the defaults, with a comment on each."""

from fnmatch import fnmatchcase
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, cast

from pydantic import Field, PositiveInt, PrivateAttr, SerializeAsAny, field_validator, model_validator

from assurance.checks import module_of, settings_for
from assurance.checks.base import CheckSettings
from assurance.checks.rule import CHECK as RULES_CHECK
from assurance.checks.rule import Rule, validate_rules
from assurance.checks.source_registry import NO_REGISTRY, Registry
from assurance.model.entries.assessment import Mode
from assurance.model.entries.base import canonical
from assurance.model.fields import DATA_CLASSES
from assurance.model.item import Item
from assurance.model.settings import DataClass, Label, Section, label
from assurance.model.spelling import is_listed
from assurance.policy.audiences import AUDIENCE_SECTIONS, rule_applies
from assurance.policy.notices import Notices
from assurance.policy.repair import RepairSettings
from assurance.policy.retention import Retention
from assurance.policy.review import ReviewSettings
from assurance.policy.tools import ModelRule, ToolName, ToolRule
from assurance.policy.verifier import VerifierSettings

if TYPE_CHECKING:
    from assurance.checks.sensitive_data import Settings as SensitiveSettings

ANYWHERE = "*"
_EXTERNAL_MODEL = ModelRule()


class Egress(Section):
    """Where data of one class may be sent."""

    destinations: tuple[Label, ...]
    """The destinations that may receive the data; `*` allows any."""
    regions: tuple[Label, ...]
    """The regions to which the data may be sent; `*` allows any."""

    def permits(self, destination: str, region: str) -> bool:
        wanted = ((destination, self.destinations), (region, self.regions))
        return all(ANYWHERE in allowed or label(name) in allowed for name, allowed in wanted)


class ApprovalRules(Section):
    """What a person must approve even when every check passes."""

    audiences: tuple[Label, ...]
    """Every answer for one of these audiences is held for review."""
    operations: tuple[Label, ...]
    """Every item with one of these operations, or call of a tool with such a name, is held for review."""


class PlannerSettings(Section):
    """The model that chooses among the advisory checks. It is used only with `--planner gemini`."""

    model: str
    """The name of the Gemini model."""
    classes: tuple[Literal["PUBLIC", "INTERNAL"], ...]
    """The data classes whose answers the planner may read, if `egress` also lets them go to `gemini`."""
    region: Label
    """The region in which the model runs; any region other than `global` needs Vertex AI."""
    items_per_call: int = Field(ge=1, le=128)
    """The largest number of answers in one request to the model."""
    timeout_seconds: float = Field(gt=0, le=600)
    """How long to wait for the model's reply."""
    attempts: int = Field(ge=1, le=5)
    """How many times a request is tried before all advisory checks run without a plan."""
    max_calls: PositiveInt
    """The largest number of requests in one run, including those that fail."""


def without_entailment(sections: dict[str, Any]) -> tuple[dict[str, Any], CheckSettings | None]:
    """Remove the check `entailment` of earlier releases from `checks`.

    Returns the other sections, and the settings of that check if it was in use.
    """
    section = sections.get("entailment", {"role": "unused"}) or {}
    if not isinstance(section, dict) or "function" in section:
        return sections, None
    shared = {key: value for key, value in section.items() if key in CheckSettings.model_fields}
    settings = CheckSettings.model_validate(shared)
    others = {name: other for name, other in sections.items() if name != "entailment"}
    return others, settings if settings.in_use else None


class Policy(Section):
    """Which checks an answer needs, where data may go, and which tools an agent may call.

    Get one from `load_policy`. It is immutable, so `changed` returns a copy with other values.
    """

    author: str | None = None
    """Who wrote the policy, as free text that is recorded and not verified."""
    version: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    """Your own version label for the policy, which is recorded with it."""
    approver: str | None = None
    """Who approved the policy, as free text that is recorded and not verified."""
    mode: Mode
    """`enforce` applies each decision, while `shadow` records it and stops only prohibited operations,
    sensitive data and rejected text.
    """
    data_class: DataClass | None = None
    """The class of an app's answers and of items that state none; without it, such items are blocked."""
    audience: Label
    """The audience of items that state none."""
    audiences: tuple[Label, ...] = ()
    """Audiences that need no rule of their own; an audience that the policy names nowhere gets the rules of
    all.
    """
    destination: Label
    """The destination of items that state none."""
    region: Label
    """The region of items that state none."""
    egress: dict[DataClass, Egress]
    """The destinations and regions to which each data class may be sent."""
    prohibited_operations: tuple[Label, ...]
    """The operations and tools that are blocked with no override; `PROHIBITED` is always one of them."""
    approval: ApprovalRules
    """The audiences and operations that a person must approve even when every check passes."""
    audit_rate: Annotated[float, Field(ge=0, le=1, strict=True)]
    """The share of released answers, from 0 to 1, that is chosen at random for audit."""
    checks: dict[str, SerializeAsAny[CheckSettings]]
    """The role and the settings of each check, by the check's name."""
    rules: tuple[Rule, ...] = ()
    """The firm's own rules, each of which forbids or requires something in an answer."""
    approved_wording: dict[str, str | tuple[str, ...]] = {}
    """Texts that an answer may give with no source, each under a name that rules can use."""
    sources: Registry = NO_REGISTRY
    """The source registry, which gives settings to sources by id or URI; `*` matches any text."""
    verifier: VerifierSettings
    """The model that judges each claim of an answer against the evidence."""
    repair: RepairSettings
    """Whether an answer that fails its checks goes back to the agent's model to be reworded."""
    planner: PlannerSettings
    """The model that chooses among the advisory checks under `--planner gemini`."""
    tools: dict[ToolName, ToolRule] = {}
    """The rule for each tool, by name; a call of a tool that is not listed is denied."""
    trusted_state: tuple[str, ...] = ()
    """The session state keys that only your own code writes, so that their values count as evidence."""
    models: dict[str, ModelRule] = {}
    """The rule for each model, by name or pattern; a model that is not listed is external."""
    notices: Notices
    """What the user of an ADK app reads in place of an answer that is held or blocked."""
    review: ReviewSettings = ReviewSettings()
    """Who may review a held answer, and how."""
    retention: Retention = Retention()
    """How long texts must be kept before they may be erased."""

    # Where the policy came from is not part of its digest.
    _name: str = PrivateAttr("policy")
    _folder: Path | None = PrivateAttr(None)
    _function_folders: dict[str, Path] = PrivateAttr({})

    @model_validator(mode="before")
    @classmethod
    def _check_the_rules(cls, keys: Any) -> Any:
        if isinstance(keys, dict) and keys.get("rules") and isinstance(keys.get("checks"), dict):
            return keys | {"checks": {RULES_CHECK: {}} | keys["checks"]}
        return keys

    @model_validator(mode="after")
    def _has_usable_rules(self) -> Self:
        validate_rules(self.rules, self.approved_wording)
        return self

    @field_validator("checks", mode="before")
    @classmethod
    def _read_each_checks_settings(cls, sections: Any) -> Any:
        if not isinstance(sections, dict):
            return sections
        sections, entailment = without_entailment(sections)
        if entailment:
            raise ValueError(
                "the check `entailment` is now a verifier; remove its line, and write "
                "`verifier: {use: nli}`, with its `model` and `revision` if it named them"
            )
        # Sorted, so that policies with one digest run their checks in one order.
        return {name: settings_for(name, sections[name]) for name in sorted(sections, key=str)}

    @field_validator("prohibited_operations")
    @classmethod
    def _keep_prohibited(cls, operations: tuple[str, ...]) -> tuple[str, ...]:
        # A user's list replaces the preset's, and must not remove this operation.
        return tuple(sorted({*operations, "prohibited"}))

    @model_validator(mode="after")
    def _require_a_check(self) -> Self:
        if not any(settings.role == "required" for settings in self.checks.values()):
            raise ValueError("no check is required, so nothing would be checked; give one `role: required`")
        return self

    @property
    def name(self) -> str:
        """The preset's or the file's name."""
        return self._name

    @property
    def folder(self) -> Path | None:
        """The folder of the policy file, where the modules that it names are looked for."""
        return self._folder

    @property
    def function_folders(self) -> dict[str, Path]:
        """For each key that names a function, such as `checks.tone`, the folder of the file with that key."""
        return self._function_folders

    def as_json(self) -> dict[str, Any]:
        """Return the policy as JSON data, in the form in which the ledger stores it."""
        return self.model_dump(mode="json")

    def digest(self) -> str:
        """Return the SHA-256 of the policy's values. Comments and layout in the file do not change it."""
        return sha256(canonical(self.as_json())).hexdigest()

    def changed(self, **keys: object) -> Self:
        """Return a copy of this policy with other values for some top-level keys.

        The `author` and the `approver` did not see the change, so those fields then say which keys differ.

        Raises:
            pydantic.ValidationError: The new values do not make a valid policy.
        """
        before = self.as_json()
        policy = self.model_validate(before | keys)
        differing = sorted(key for key, value in policy.as_json().items() if value != before[key])
        for key in ("author", "approver"):
            if before[key] and differing and key not in keys:
                name = f"{before[key]}, except for {' and '.join(differing)}, which the application changed"
                policy = policy.model_copy(update={key: name})
        return policy.located(self._name, self._folder, self._function_folders)

    def located(
        self, name: str, folder: Path | None, function_folders: dict[str, Path] | None = None
    ) -> Self:
        """Return a copy of this policy that has this name and looks for its modules in this folder."""
        policy = self.model_copy()
        policy._name, policy._folder, policy._function_folders = name, folder, function_folders or {}
        return policy

    def with_gap_class(self, offered: str | None) -> Self:
        """Return this policy with `gap_class(offered)` as its `data_class`."""
        return self.changed(data_class=self.gap_class(offered)) if offered else self

    @property
    def sensitive_data(self) -> "SensitiveSettings":
        """The settings for masking, which applies even if the check `sensitive_data` is not used."""
        settings = self.checks.get("sensitive_data") or module_of("sensitive_data").Settings()
        return cast("SensitiveSettings", settings)

    @property
    def has_rule_of_two(self) -> bool:
        return any(rule.capabilities is not None for rule in self.tools.values())

    def audit_rate_for(self, *, repaired: bool) -> float:
        repair_rate = self.repair.audit_rate if repaired else None
        return self.audit_rate if repair_rate is None else repair_rate

    def class_of(self, item: Item) -> str | None:
        """Return the strictest class of the item, its sources and the registry.

        It is None if a class is missing or unknown.
        """
        stated = item.strictest_class(self.data_class)
        if stated is None or not self.sources:
            return stated
        return max({stated, *self.sources.classes(item)}, key=DATA_CLASSES.index)

    def gap_class(self, offered: str | None) -> str | None:
        """Return the class for items that state none: the stricter of `offered` and the policy's own."""
        return max(filter(None, (offered, self.data_class)), key=DATA_CLASSES.index, default=None)

    def is_for(self, item: Item, audiences: tuple[str, ...]) -> bool:
        """Return whether a rule for these audiences applies to the item. An unknown audience gets all."""
        if not audiences:
            return False
        audience = label(item.audience or "") or self.audience
        return rule_applies(audiences, audience, self.model_dump(include=AUDIENCE_SECTIONS))

    def rules_for(self, item: Item) -> tuple[Rule, ...]:
        """Return the rules for the item's audience, operation and class. An unknown class matches any."""
        if not self.rules:
            return ()
        data_class, is_aside = self.class_of(item), label(item.operation) == "aside"
        scopes = {rule.when.audiences for rule in self.rules}
        scopes = {audiences for audiences in scopes if not audiences or self.is_for(item, audiences)}
        return tuple(
            rule
            for rule in self.rules
            if rule.when.audiences in scopes
            and (not rule.when.classes or data_class in (None, *rule.when.classes))
            and (
                is_listed(item.operation, rule.when.operations)
                or (rule.forbid is not None if is_aside else not rule.when.operations)
            )
        )

    @property
    def rule_titles(self) -> dict[str, str]:
        return {rule.id: rule.title for rule in self.rules}

    def may_go(self, data_class: str | None, destination: str | None, region: str | None) -> bool:
        """Return whether this class may be sent there. None means the policy's own destination or region."""
        egress = next((rule for name, rule in self.egress.items() if name == data_class), None)
        return egress is not None and egress.permits(destination or self.destination, region or self.region)

    def model_rule(self, name: str) -> ModelRule:
        """Return the rule with exactly this name, or else the first matching pattern in sorted order."""
        matching = (self.models[pattern] for pattern in sorted(self.models) if fnmatchcase(name, pattern))
        return self.models.get(name) or next(matching, _EXTERNAL_MODEL)

    def checks_for(self, item: Item) -> tuple[list[str], list[str]]:
        """Return the names of the item's required checks, and those of its advisory checks."""
        # An item of unknown class gets the checks of the strictest class.
        data_class = self.class_of(item) or DATA_CLASSES[-1]
        required, advisory = [], []
        for name, settings in self.checks.items():
            also = settings.required_for
            if settings.role == "required" or data_class in also.classes or self.is_for(item, also.audiences):
                required.append(name)
            elif settings.role == "advisory":
                advisory.append(name)
        return required, advisory
