"""What is measured about each statement. model.py says what each measure means."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from math import log1p, sqrt
from typing import NamedTuple

from assurance.checks.base import Case
from assurance.checks.claim_support import fields, prose
from assurance.checks.claim_support.index import ROOT_LETTERS, Conflict, Index
from assurance.checks.claim_support.records import Records
from assurance.checks.numeric_claim_check import FAULTS, Fate, Verdict, figure_verdicts
from assurance.checks.reading import SourcePassage, Statement, passages, statements, verdict
from assurance.text.clauses import clauses
from assurance.text.lexicon import CHANGE, GENERAL, LIGHT, LIGHT_CHARACTERS, TOPICS, senses
from assurance.text.words import FIRST_HAN, terms

_NAME = re.compile(r"(?<=[a-z,:] )[A-Z]\w+")
_LISTED = re.compile(r"(?:,| and| or) (?:an? |the )?([\w-]+(?: [\w-]+){0,2})(?=[,.]| and | or |$)")
_PROPOSAL = re.compile(r"(?i:^\W*(?:is|are|was|were|do|does|did|can|will|has|have)\b(?! you))|是否|[嗎吗]")
_QUESTION_WORDS = re.compile("是否|[嗎吗?？]|[請请][問问]")
_LIST_ENTRY = re.compile(r"\n\s*(?:\d+[.)]|[-*•]) $")
_SMALL_SOURCE_TERMS = 60
_BRIEF_TERMS = 16
_STRONGER_IF_SMALL = (
    "new_words",
    "new_share",
    "new_names",
    "new_listed",
    "loose_conflict",
    "field_unsaid",
    "swapped",
    "outside_best",
)
_FIGURE_MEASURES = {
    **dict.fromkeys(FAULTS, "figure_fault"),
    Fate.QUESTION_ONLY: "figure_asked",
    Fate.CASUAL: "figure_casual",
}
_CONTEXT_CHARS = 500


class Measured(NamedTuple):
    statement: Statement
    kind: str
    """Which weights apply: `prose`, `json` or `chinese`."""
    features: dict[str, float]
    nearest: SourcePassage | None
    conflicts: dict[str, SourcePassage]
    new: set[str]
    """Its particular words that neither the sources nor the question have."""


class Gauge:
    """Holds the statements of an answer against some of its sources."""

    def __init__(self, case: Case, against: Sequence[SourcePassage]) -> None:
        self._question = case.item.question or ""
        self._index = Index(against, case.shared(_wanted))
        self._records = Records(self._index) if any(passage.leaf for passage in against) else None
        self._asked = case.shared(_asked)
        self._figures = case.shared(figures_by_statement)

    @property
    def smallness(self) -> float:
        """Near 1 for a tool result or a line or two, where an answer has no excuse for new words."""
        return 1 / (1 + (len(self._index.vocabulary) / _SMALL_SOURCE_TERMS) ** 2)

    def measure(self, statement: Statement, context: str) -> Measured:
        index, said = self._index, _spelt_out(statement, self._question)
        meant = set(senses(set(said.terms) - LIGHT))
        settled = self._settled_by_figures(said)
        meant -= settled
        known = meant & index.places.keys()
        chinese = not said.text.isascii() and sum(term >= FIRST_HAN for term in said.terms) * 2 > len(
            said.terms
        )
        features, new = (
            self._han_novelty(said, meant, known, settled) if chinese else self._novelty(said, meant, known)
        )
        nearest = index.nearest(known)
        shared = [index.found[at] & meant for at in nearest]
        best = shared[0] if shared else frozenset()
        # The fields of a tool result are read together, and Chinese can only share whole words with them.
        together = best | (meant & self._records.senses) if self._records else best
        size = len(known) if self._records and chinese else len(meant) - len((meant - known) & GENERAL)
        two = max((len(together | other) for other in shared), default=0)
        features["empty"] = float(not meant)
        features["length"] = log1p(size)
        features["outside_best"] = (size - len(together)) / (size + 1)
        features["outside_two"] = (size - two) / (size + 1)

        found: list[Conflict] = []
        floor = max(len(best) - 1, 0.6 * len(best), 0.4 * len(meant))
        close = [at for at, common in zip(nearest, shared, strict=True) if len(common) >= floor]
        close = [at for at in close if not index.passages[at].leaf]
        if self._records:
            found += fields.conflicts(clauses(said.text), context, self._records)
        if close:
            found += prose.conflicts(said.text, meant, close, index)
        conflicts = {conflict.kind: index.passages[conflict.passage] for conflict in reversed(found)}
        features |= dict.fromkeys(conflicts, 1.0)
        kind = "chinese" if chinese else "json" if self._records else "prose"
        return Measured(
            statement, kind, features, index.passages[nearest[0]] if nearest else None, conflicts, new
        )

    def _settled_by_figures(self, said: Statement) -> set[str]:
        """The words of figures that were borne out, such as "March" for `03`, and those for their change."""
        start = said.span[0]
        spans = [one.span for one in self._figures.get(start, ()) if one.fate in (Fate.FOUND, Fate.DERIVED)]
        if not spans:
            return set()
        spelt = terms(" ".join(said.text[first - start : last - start] for first, last in spans))
        return {sense for sense in (*senses(spelt), *CHANGE) if sense not in self._index.places}

    def _novelty(
        self, said: Statement, meant: set[str], known: set[str]
    ) -> tuple[dict[str, float], set[str]]:
        absent = {term for term in meant - known if len(term) > 1}
        particular = {term for term in absent - GENERAL if not self._has_relative(term)}
        new = particular - self._asked
        size = len(meant) + 1
        features = {"general_share": len(absent & GENERAL) / size}
        if asked := len(particular) - len(new):
            features |= {"asked_share": asked / size, "asked_words": sqrt(asked)}
        if new:
            names = new.intersection(senses(terms(" ".join(_NAME.findall(said.text)))))
            features |= {
                "new_words": sqrt(len(new)),
                "new_share": len(new) / size,
                "new_names": sqrt(len(names)),
            }
            if not new.isdisjoint(senses(terms(" ".join(_LISTED.findall(said.text))))):
                features["new_listed"] = 1.0
            if len(new) >= 2 and len(known) * 3 <= len(new):
                features["invented"] = 1.0
        return features, new

    def _has_relative(self, term: str) -> bool:
        """Whether the sources have a form of the word that the stemmer keeps apart."""
        if term[:ROOT_LETTERS] in self._index.roots:
            return True
        # Whether a status agrees with a field is for fields.py to say.
        if self._records and TOPICS.get(term) in self._records.by_topic:
            return True
        forms = (term[2:],) if term.startswith("un") else ("un" + term, "in" + term)
        return not self._index.vocabulary.isdisjoint(forms)

    def _han_novelty(
        self, said: Statement, meant: set[str], known: set[str], settled: set[str]
    ) -> tuple[dict[str, float], set[str]]:
        """A pair that straddles two words is new in any paraphrase, so this counts uncovered characters."""
        pairs = [term for term in said.terms if term >= FIRST_HAN]
        read = list(zip(pairs, senses(pairs), strict=True))
        characters = set("".join(pairs)) - LIGHT_CHARACTERS
        absent = characters.difference(
            "".join(pair for pair, sense in read if sense in known or pair in LIGHT or sense in settled)
        )
        new = absent.difference("".join(pair for pair, sense in read if sense in self._asked))
        unseen = absent - self._index.characters
        foreign = (meant - known - self._asked).intersection(term for term in said.terms if term < FIRST_HAN)
        size = len(characters) + 2
        features = {
            "new_words": sqrt(len(new) / 2),
            "new_share": len(new) / size,
            "new_names": sqrt(len(foreign)),
            "asked_share": (len(absent) - len(new)) / size,
            "asked_words": sqrt(len((meant - known) & self._asked)),
            "new_ending": sum(sense not in known and pair not in LIGHT for pair, sense in read[-5:]) / 5,
            "new_pairs": (len(meant) - len(known)) / (len(meant) + 1) if not self._records else 0.0,
            "unseen": sqrt(len(unseen) / 2),
            "unseen_share": len(unseen) / size,
        }
        if len(unseen) >= 4 and len(new) >= 0.7 * len(characters):
            features["invented"] = 1.0
        return features, set()


def _wanted(case: Case) -> set[str]:
    question = case.item.question or ""
    said = set().union(*(_spelt_out(statement, question).terms for statement in case.shared(statements)))
    return set(senses(said - LIGHT))


def _asked(case: Case) -> set[str]:
    """The words that an answer may take from the question. What a yes-or-no question proposes is not so."""
    question = case.item.question or ""
    return set() if _PROPOSAL.search(question) else set(senses(terms(question)))


def _spelt_out(statement: Statement, question: str) -> Statement:
    """A bare yes is the question as a statement, and a bare no is its denial."""
    agrees = None if statement.terms else verdict(statement.text)
    if agrees is None or any(map(str.isdigit, statement.text)):
        return statement
    text = _QUESTION_WORDS.sub("", question[-_CONTEXT_CHARS:]).strip()
    denial = "" if agrees else " not" if text.isascii() else "不"
    return Statement(statement.span, text + denial, terms(text))


def whole_gauge(case: Case) -> Gauge:
    return Gauge(case, case.shared(passages))


def figures_by_statement(case: Case) -> dict[int, list[Verdict]]:
    """The verdicts on each statement's figures, by where the statement starts."""
    starts = [statement.span[0] for statement in case.shared(statements)]
    found: dict[int, list[Verdict]] = {}
    for figure in case.shared(figure_verdicts):
        found.setdefault(starts[bisect_right(starts, figure.span[0]) - 1], []).append(figure)
    return found


def measure_answer(case: Case) -> list[Measured]:
    """Every statement against all the sources, in the context of the whole answer."""
    gauge = case.shared(whole_gauge)
    found = []
    context = (case.item.question or "")[-_CONTEXT_CHARS:]
    for statement in case.shared(statements):
        found.append(gauge.measure(statement, context))
        context = statement.text[:_CONTEXT_CHARS]
    add_context(found, case)
    return found


def add_context(found: list[Measured], case: Case) -> None:
    """Add what depends on the figures, the size of the sources and the other statements."""
    figures, small = case.shared(figures_by_statement), case.shared(whole_gauge).smallness
    brief = 1 / (1 + (sum(len(one.statement.terms) for one in found) / _BRIEF_TERMS) ** 4)
    shared = {
        "bias": 1.0,
        "small": small,
        "brief": brief,
        "statements": log1p(len(found) - 1),
        "answer_new": log1p(len(set().union(*(one.new for one in found)))),
    }
    for position, one in enumerate(found):
        features, start = one.features, one.statement.span[0]
        features |= shared
        features["position"] = position / len(found)
        if one.new and _LIST_ENTRY.search(case.item.content, max(start - 12, 0), start):
            features["new_entry"] = 1.0
        for figure in figures.get(start, ()):
            if name := _FIGURE_MEASURES.get(figure.fate):
                features[name] = 1.0
        for name in features.keys() & _STRONGER_IF_SMALL:
            features[f"{name}_small"] = features[name] * small
            features[f"{name}_brief"] = features[name] * brief
