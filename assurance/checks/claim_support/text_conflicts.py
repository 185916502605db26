"""Statements that follow a passage closely and yet say something else."""

import re
from collections.abc import Iterator

from assurance.checks.claim_support.index import Conflict, Index
from assurance.checks.claim_support.near_copy import difference
from assurance.languages import CHINESE
from assurance.text.clauses import FEE, PRESENT, Clause, Side, clauses, may_contrast
from assurance.text.lexicon import LIGHT, TOPICS, senses
from assurance.text.words import has_han, terms

_POLAR = frozenset(TOPICS)
_EMPTY = LIGHT | PRESENT
_LOOSE = _POLAR | PRESENT
_ASKS = re.compile(r"\?|\bwhy\b")
_PRICE = re.compile(r"\| ?[$€£]\d")
_NUMBER = re.compile(r"\d+")
_CLOSE = 0.6
_MAX_SUBJECT_TERMS = 14
_NAMED = re.compile(
    r"(?:^\W*|\b(?:[Tt]he|[Yy]our|[Oo]ur) )(?!The |An? |Your |Our |This |Each )([A-Z][a-z]\w*) "
    r"(?=([A-Za-z]{3,})\b(?! [A-Z]))"
)
_HAN_NAMED = re.compile(CHINESE.pattern("claims.named_product"))


def conflicts(text: str, meant: set[str], close: list[int], index: Index) -> Iterator[Conflict]:
    """Yield the conflicts with the passages that are closest to the statement."""
    chinese = has_han(text)
    # A sentence that is freely reworded can move a negation without changing its meaning.
    firm = meant - _LOOSE
    reworded = min([len(firm - index.found[position]) for position in close])
    if reworded > (len(meant) * 0.6 if chinese else 2):
        return
    partly = chinese or not meant <= index.found[close[0]]
    if partly and len(meant) <= _MAX_SUBJECT_TERMS and (conflict := _wrong_subject(text, meant, index)):
        yield conflict
    if reworded > 1 and not chinese:
        return
    if may_contrast(text) or any(
        may_contrast(index.passages[position].text, sides=False) for position in close
    ):
        yield from _by_clause(text, close, index)


def near_copy_conflict(text: str, meant: set[str], nearest: list[int], index: Index) -> Conflict | None:
    """Return a conflict if the statement copies a passage with one change, and no passage exactly."""
    conflict, most_missing = None, 6 if has_han(text) else 1
    for position in nearest:
        passage, missing = index.passages[position], len(meant - index.found[position])
        if missing > most_missing:
            break  # The later passages share no more than this one.
        if passage.leaf is None or passage.text.endswith((".", "。")):
            wording = str(passage.leaf.value) if passage.leaf else passage.text
            kind = "" if wording == text else difference(text, wording)
            if kind == "" or (kind is None and not missing and conflict and conflict.kind == "copy_one_term"):
                return None
            # Between "Loans rose" and "Deposits fell", choose the passage with the statement's subject.
            if kind and (
                not conflict or passage.text[:2] == text[:2] != index.passages[conflict.passage].text[:2]
            ):
                conflict = Conflict(f"copy_{kind}", position)
    return conflict


def _by_clause(text: str, close: list[int], index: Index) -> Iterator[Conflict]:
    """Compare each clause with the most similar source clauses.

    There is no conflict if any of them agrees.
    """
    statement_clauses = clauses(text)
    whole = {sense for clause in statement_clauses for sense in clause.senses} - _EMPTY
    if any(index.passages[position].text == text and whole <= index.found[position] for position in close):
        return  # Each clause has its own copy among those most like it.
    theirs = [(position, clause) for position in close for clause in index.clauses(position)]
    taken = frozenset().union(*(clause.sides for clause in statement_clauses))
    spoken_of = {sense for _, clause in theirs for sense in clause.senses}
    claims = sum(not _EMPTY.issuperset(clause.senses) for clause in statement_clauses)
    for clause in statement_clauses:
        weighty = set(clause.senses) - _EMPTY - (clause.focus if clause.gratis else set())
        topic = weighty - _POLAR or weighty & spoken_of
        if clause.unknown or not topic:
            continue
        shared = [len(topic.intersection(other.senses)) for _, other in theirs]
        best = max(shared, default=0)
        chinese = has_han(clause.text)
        if best < (0.45 if chinese else _CLOSE) * len(topic):
            continue
        alike = [pair for pair, count in zip(theirs, shared, strict=True) if count == best]
        # The subject of a clause may be in the rest of the sentence.
        overlaps = [len(whole & index.found[position]) for position, _ in alike]
        alike = [pair for pair, count in zip(alike, overlaps, strict=True) if count == max(overlaps)]
        kinds = [_difference(clause, other, taken) for _, other in alike]
        if all(kinds):
            position, other = alike[0]
            extra = len(set(other.senses) - _EMPTY - _POLAR) - best
            exact = best >= _CLOSE * len(topic) and extra <= best + (4 if chinese else 2)
            exact &= len(whole - _POLAR - index.found[position]) <= (len(whole) * 0.4 if chinese else 1)
            exact &= (len(topic) > 1 or claims == 1) and _is_plain(index, position, len(whole), chinese)
            yield Conflict(kinds[0] if exact else "loose_conflict", position)


def _is_plain(index: Index, position: int, size: int, chinese: bool) -> bool:
    """Return whether the passage says little more than a statement of this size, and is not a question."""
    is_short = len(index.terms(position)) <= 2 * size + (30 if chinese else 12)
    return is_short and not _ASKS.search(index.passages[position].text)


def _difference(ours: Clause, theirs: Clause, taken: frozenset[Side]) -> str:
    """Return the kind of conflict between two clauses on one topic, or "" if there is none.

    `taken` are the sides that the whole sentence of `ours` takes.
    """
    if theirs.unknown:
        return ""
    topics = {topic for topic, _ in theirs.sides - taken}
    opposed = any(topic in topics for topic, _ in ours.sides - theirs.sides)
    priced = _PRICE.search(theirs.text) and not (theirs.focus or theirs.doubts)
    if priced and ours.focus == {FEE} and not _NUMBER.search(ours.text):
        return "negation"
    we_deny = bool(ours.focus) and (not ours.gratis or FEE in theirs.senses)
    they_deny = bool(theirs.focus) and (not theirs.gratis or FEE in ours.senses)
    if we_deny and they_deny:
        # Ignore a negation of something that the other clause never mentions.
        we_deny, they_deny = (
            not ours.focus.isdisjoint(theirs.senses),
            not theirs.focus.isdisjoint(ours.senses),
        )
        if not (we_deny or they_deny) or ours.focus & theirs.denied or theirs.focus & ours.denied:
            we_deny = they_deny = True
    if we_deny and they_deny and abs(ours.negations - theirs.negations) == 1:
        our_senses, their_senses = set(ours.senses) - _EMPTY, set(theirs.senses) - _EMPTY
        same = len(our_senses & their_senses) >= (1 if ours.text.isascii() else 0.7) * len(
            our_senses | their_senses
        )
        return "negation" if same and not opposed and " nor " not in ours.text + theirs.text else ""
    if we_deny == they_deny:
        # If the figures differ, the clauses are about different events, or numeric_claim_check reports them.
        figures = [set(_NUMBER.findall(clause.text)) for clause in (ours, theirs)]
        same_event = not all(figures) or not figures[0].isdisjoint(figures[1])
        return "" if we_deny or not opposed else "opposite" if same_event else "loose_conflict"
    negative, positive = (ours, theirs) if we_deny else (theirs, ours)
    if opposed or positive.doubts - negative.doubts:
        return ""
    shared = len(negative.focus.intersection(positive.senses))
    if shared == len(negative.focus) or shared >= 2:
        return "negation"
    return "loose_conflict" if shared else ""


def _wrong_subject(text: str, meant: set[str], index: Index) -> Conflict | None:
    """Find a wrong subject, as when the sources describe the Platinum card and the statement says Gold."""
    pattern = _HAN_NAMED if has_han(text) else _NAMED
    for name, noun in pattern.findall(text)[:4]:
        gap = "" if pattern is _HAN_NAMED else " "
        subject_senses = set(senses(terms(name + gap + noun)))
        rest = meant - subject_senses
        if not rest or not terms(noun) or not (nearest := index.nearest(rest)):
            continue
        best = len(index.found[nearest[0]] & rest)
        passage = index.passages[nearest[0]]
        if (
            best < 0.85 * len(rest)
            or noun not in passage.text
            or not _is_plain(index, nearest[0], len(meant), not gap)
        ):
            continue
        names = {
            position: _names(index, position, noun, pattern)
            for position in (*nearest, *index.nearest(subject_senses))
        }
        about_it = [len(index.found[position] & rest) for position in names if name in names[position]]
        alike = [names[position] for position in nearest if len(index.found[position] & rest) == best]
        ours = {other for other, its_noun in pattern.findall(text) if its_noun == noun}
        if about_it and max(about_it) < best and all(others and others.isdisjoint(ours) for others in alike):
            if gap and name.lower() in passage.text.lower():
                continue
            return Conflict("subject", nearest[0])
    return None


def _names(index: Index, position: int, noun: str, pattern: re.Pattern[str]) -> set[str]:
    passage = index.passages[position]
    return set() if passage.leaf else {name for name, other in pattern.findall(passage.text) if other == noun}
