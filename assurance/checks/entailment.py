"""Looks for sentences that a local NLI model finds contradicted by the sources, or not entailed by them.

The model is a verifier independent of the one that wrote the answer. It reads each sentence against
the few stretches of the sources that share most words with it. Texts never leave the process.
"""

import heapq
from collections import Counter, defaultdict
from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from threading import Lock
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from assurance.checks.base import CheckContext, CheckSettings
from assurance.checks.evidence import SourcePassage, passages
from assurance.checks.segmentation import statements
from assurance.errors import PolicyError, needs_extra
from assurance.model.results import NOT_APPLICABLE, CheckResult, Finding, Passage, Status

MAX_STATEMENTS = 200
"""Each takes a large part of a second. A longer answer is NOT_CHECKED."""

_CANDIDATES = 3
_MAX_POSTINGS = 1000
_MAX_TOKENS = 512
_CONTRADICTED = "CONTRADICTED", "The NLI model finds that a source contradicts this sentence."
_NOT_ENTAILED = "NOT_ENTAILED", "The NLI model finds no source that entails this sentence."
# A fast tokenizer may not be shared between threads, and the model already uses every core.
_IN_USE = Lock()


class Settings(CheckSettings):
    role: Literal["required", "advisory", "unused"] = "advisory"
    model: str = Field("cross-encoder/nli-deberta-v3-xsmall", min_length=1)
    """A name on the Hugging Face hub, or a folder."""
    revision: str | None = None
    """The commit to load, so that the model cannot change under the policy."""
    threshold: float = Field(0.8, gt=0, le=1)
    """A sentence whose risk is at or above this is a finding."""

    @model_validator(mode="after")
    def _needs_the_extra(self) -> Self:
        if self.in_use and not (find_spec("transformers") and find_spec("torch")):
            raise ValueError(needs_extra("this check", "entailment"))
        return self


class _Model:
    def __init__(self, name: str, revision: str | None) -> None:
        from transformers import AutoModelForSequenceClassification, AutoTokenizer, logging

        logging.disable_progress_bar()
        options: dict[str, Any] = {"revision": revision, "trust_remote_code": False}
        try:
            self._tokenize = AutoTokenizer.from_pretrained(name, **options)
            self._network = AutoModelForSequenceClassification.from_pretrained(name, **options).eval()
        except (OSError, ValueError) as error:
            raise PolicyError(
                f"entailment: cannot load the model `{name}` ({type(error).__name__}); "
                "check its name and the connection to the hub, or give a folder"
            ) from error
        config = self._network.config
        self._labels = [config.id2label[index].lower() for index in range(config.num_labels)]
        if "entailment" not in self._labels:
            raise PolicyError(f"entailment: `{name}` has no label `entailment`; name an NLI cross-encoder")
        # A name can come to mean other weights, and a folder has no commit, so the weights name themselves.
        digest = sha256(" ".join(self._labels).encode())
        for weights in self._network.parameters():
            digest.update(weights.detach().float().contiguous().numpy())
        self.version = f"{name}@{digest.hexdigest()[:12]}"

    def judge(self, premises: list[str], hypothesis: str) -> list[dict[str, float]]:
        """For each premise, the probability of each label."""
        import torch

        pairs = self._tokenize(
            premises,
            [hypothesis] * len(premises),
            padding=True,
            truncation=True,
            max_length=_MAX_TOKENS,
            return_tensors="pt",
        )
        with torch.inference_mode():
            rows = self._network(**pairs).logits.softmax(dim=-1).tolist()
        return [dict(zip(self._labels, row, strict=True)) for row in rows]


_load = cache(_Model)


def version(settings: Settings) -> str:
    with _IN_USE:
        return _load(settings.model, settings.revision).version


def _premises(terms: list[str], given: list[SourcePassage], index: dict[str, list[int]]) -> list[list[int]]:
    """The nearest passages one by one, then together, for a sentence that draws on several."""
    shared = Counter(at for term in set(terms) for at in index.get(term, ())[:_MAX_POSTINGS])
    nearest = heapq.nsmallest(_CANDIDATES, shared, key=lambda at: (-shared[at], at)) or [0]
    # The passage before the nearest often names its subject.
    together = sorted({*nearest, max(0, nearest[0] - 1), min(len(given) - 1, nearest[0] + 1)})
    return [[at] for at in nearest] + ([together] if len(together) > 1 else [])


def _words(passage: SourcePassage) -> str:
    if passage.leaf is None:
        return passage.text
    value = passage.leaf.value
    if isinstance(value, bool):
        return f"{passage.text}: {'yes' if value else 'no'}."
    return f"{passage.text}." if isinstance(value, str) else f"{passage.text}: {value}."


def check(case: CheckContext, settings: Settings) -> CheckResult:
    said, given = case.cached(statements), case.cached(passages)
    if not said:
        return NOT_APPLICABLE
    if not given or len(said) > MAX_STATEMENTS:
        code, message = "NO_SOURCE_TEXT", "The answer asserts something, and no source has any text."
        if given:
            code, message = "TOO_LONG", f"The model reads at most {MAX_STATEMENTS} sentences of an answer."
        return CheckResult(status=Status.NOT_CHECKED, findings=(Finding(code=code, message=message),))
    index = defaultdict(list)
    for at, passage in enumerate(given):
        for term in passage.terms:
            index[term].append(at)

    findings, worst = [], 0.0
    for statement in said:
        premises = _premises(statement.terms, given, index)
        texts = [" ".join(_words(given[at]) for at in premise) for premise in premises]
        with _IN_USE:
            model = _load(settings.model, settings.revision)
            verdicts = model.judge(texts, " ".join(statement.text.split()))
        doubt = 1 - max(verdict["entailment"] for verdict in verdicts)
        contradiction = verdicts[0].get("contradiction", 0)
        # Small models call most long paraphrases neutral, so neutral counts only as far as the words are new.
        terms = set(statement.terms)
        novelty = sum(term not in index for term in terms) / (len(terms) + 1)
        risk = doubt * max(contradiction, novelty)
        worst = max(worst, risk)
        if risk >= settings.threshold:
            code, message = _CONTRADICTED if contradiction >= novelty else _NOT_ENTAILED
            nearest = given[premises[0][0]]
            place = Passage(source=nearest.source, span=nearest.span)
            findings.append(Finding(code=code, message=message, span=statement.span, passages=(place,)))
    status = Status.WARN if findings else Status.PASS
    return CheckResult(status=status, risk=round(worst, 4), findings=tuple(findings))
