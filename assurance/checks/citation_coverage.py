"""Looks for citations that name no source or the wrong one, and for claimed sources that are never cited.

With `trust_declared` only the producer's two lists are compared, and a low share fails. Otherwise the
lists are one more piece of evidence, and every fault is a warning.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator

from assurance.checks.base import Case, CheckSettings
from assurance.checks.reading import Statement, source_leaves, statements
from assurance.item import Item
from assurance.results import NOT_APPLICABLE, CheckResult, Finding, Passage, Status
from assurance.text.citations import Mark, citation_marks
from assurance.text.sensitive import View

_PASS_FROM, _WARN_FROM = 0.8, 0.5

_ADDRESS = re.compile(r"(?<![-\w.])(?:[-\w]{1,63}\.){1,9}[a-z]{2,24}(?::\d+)?(?:[/?][!#-;=?-~]*)?", re.ASCII)
_SCHEME = re.compile(r"^(?:https?://)?(?:www\.)?")
_NUMBERED_ID = re.compile(r"(?:[a-z]{1,12}[-_:# ]?)?0*([0-9]{1,3})")
_ID_JOINER = re.compile(r"(?<=[a-z])[-_:# ](?=[0-9])")


class Settings(CheckSettings):
    trust_declared: bool = False


def _key(name: str) -> str:
    """One spelling for an id, a title or an address: `Doc_7` is `doc-7`, and a fragment is its page."""
    key = View(name).text.strip().casefold()
    if "." in key:
        return _SCHEME.sub("", key).partition("#")[0].rstrip("/.,;:!?)]*")
    return _ID_JOINER.sub("", key)


def _by_name(case: Case) -> dict[str, set[int]]:
    """The positions of the sources that each name can mean. An id outranks every other name."""
    ids: dict[str, set[int]] = defaultdict(set)
    others: dict[str, set[int]] = defaultdict(set)
    source_ids = case.item.source_ids()
    for at, (source, source_id) in enumerate(zip(case.item.sources, source_ids, strict=True)):
        key = _key(source_id)
        ids[key].add(at)
        # Where a source's id is a number, that is its only number.
        names = [source.title, source.uri, None if key.isdigit() else str(at + 1)]
        if numbered := _NUMBERED_ID.fullmatch(key):
            names.append(numbered[1])
        if source.uri:
            names.append(source.uri.rpartition("/")[2] if "." in source.uri[-6:] else None)
        for name in filter(None, names):
            others[_key(name)].add(at)
    return {**others, **ids}


def _by_mention(case: Case) -> dict[str, set[int]]:
    """The same for names inside the sources: one tool result often holds many labelled passages."""
    found: dict[str, set[int]] = defaultdict(set)
    for at, (source, values) in enumerate(zip(case.item.sources, case.shared(source_leaves), strict=True)):
        text = View(source.text).text
        names = [ref for mark in citation_marks(text) for ref in mark.refs]
        for address in map(_key, _ADDRESS.findall(f"{source.uri or ''} {text}".lower())):
            names += [address, address.partition("/")[0]]
        names += [str(leaf.value) for leaf in values or () if _NAMING_KEY.search(str(leaf.path[-1]))]
        for name in names:
            found[_key(name)].add(at)
    return found


_NAMING_KEY = re.compile(r"(?:^|_)id$|[a-z]Id$|(?i:title|name|source|ref|file|doc)")


def _resolve(case: Case, ref: str) -> set[int]:
    key, named = _key(ref), case.shared(_by_name)
    if found := named.get(key) or case.shared(_by_mention).get(key):
        return found
    numbered = _NUMBERED_ID.fullmatch(key)  # `doc2` for the source whose id is `2`
    return named.get(numbered[1], set()) if numbered and not key.isdigit() else set()


def _declared(item: Item) -> CheckResult:
    claimed = set(item.claimed_sources)
    cited = len(claimed.intersection(item.citations))
    score = cited / len(claimed)
    status = Status.PASS if score >= _PASS_FROM else Status.WARN if score >= _WARN_FROM else Status.FAIL
    message = f"{cited} of {len(claimed)} claimed sources are cited; {_PASS_FROM:.0%} should be."
    findings = () if status is Status.PASS else (Finding(code="CLAIMED_SOURCE_NOT_CITED", message=message),)
    return CheckResult(status=status, score=score, risk=1 - score, findings=findings)


def _sentence_of(mark: Mark, anchor: int, said: list[Statement]) -> int | None:
    """The position in `said` of the statement that holds the character at `anchor`."""
    at = bisect_right(said, anchor, key=lambda statement: statement.span[0]) - 1
    return at if at >= 0 and anchor < said[at].span[1] else None


def _faults_of_marks(case: Case, marks: list[Mark]) -> Iterator[Finding]:
    for mark in marks:
        if not all(_resolve(case, ref) for ref in mark.refs):
            yield Finding(
                code="UNKNOWN_SOURCE",
                message="This cites a source that the item does not have.",
                span=mark.span,
            )


def _faults_of_claims(case: Case) -> Iterator[Finding]:
    for number, claim in enumerate(case.item.claims, 1):
        if any(_key(name) not in case.shared(_by_name) for name in claim.sources):
            message = f"Claim {number} is linked to a source that the item does not have."
            yield Finding(code="CLAIM_SOURCE_UNKNOWN", message=message)


def check(case: Case, settings: Settings) -> CheckResult:
    item = case.item
    if settings.trust_declared:
        if item.claimed_sources:
            return _declared(item)
        if not case.shared(statements):
            return NOT_APPLICABLE
        message = "The answer asserts something, and `claimed_sources` is empty."
        return CheckResult(
            status=Status.NOT_CHECKED, findings=(Finding(code="NO_CLAIMED_SOURCES", message=message),)
        )

    names = {name.casefold() for source in item.sources for name in (source.id, source.title) if name}
    marks = citation_marks(item.content, names)
    if not (marks or item.claimed_sources or any(claim.sources for claim in item.claims)):
        return NOT_APPLICABLE
    declared = _declared(item) if item.claimed_sources else NOT_APPLICABLE
    findings = (*declared.findings, *_faults_of_marks(case, marks), *_faults_of_claims(case))
    status = Status.WARN if findings else Status.PASS
    return CheckResult(status=status, score=declared.score, risk=declared.risk, findings=findings)
