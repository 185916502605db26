"""The figures that a verifier's quotes and formulas settle, as far as code can check them."""

from assurance.checks.base import CheckContext
from assurance.checks.judgements import CheckedJudgement, judgements
from assurance.checks.numeric_claim_check import cues
from assurance.checks.numeric_claim_check.evidence import SourceFigures
from assurance.checks.numeric_claim_check.formulas import follows
from assurance.checks.numeric_claim_check.verdicts import FAULTS, FigureResult, FigureStatus, figure_results
from assurance.checks.numeric_claim_check.working import constant
from assurance.text.figures import Figure, Kind, figures
from assurance.text.figures.facts import SourceFigure

MAX_FORMULAS = 12
_MAY_BE_SETTLED = FAULTS - {FigureStatus.REPLACED}


def verified_figures(case: CheckContext) -> list[FigureResult]:
    """`figure_results`, with the status VERIFIED for each fault that a judgement settles."""
    results, judged = case.cached(figure_results), case.cached(judgements)
    if not judged:
        return results
    results = list(results)
    for at, result in enumerate(results):
        checked = judged.get(result.statement.span)
        if result.status not in _MAY_BE_SETTLED or not checked or checked.judgement.verdict != "supported":
            continue
        if is_quoted(case, result, checked) or _is_computed(case, result, checked, results):
            results[at] = result._replace(status=FigureStatus.VERIFIED)
    return results


def is_quoted(case: CheckContext, result: FigureResult, checked: CheckedJudgement) -> bool:
    """Whether a quote has the figure. The user's words and a call's arguments settle none."""
    item = case.item
    for quote in checked.quotes:
        later = quote.passage.source - len(item.sources)
        if result.status in FAULTS and later >= 0 and item.conversation_evidence[later].kind != "instruction":
            continue
        if any(_is_the_same(result.figure, theirs, result.detail) for theirs in figures(quote.text)):
            return True
    return False


def _is_the_same(ours: Figure, theirs: Figure, alteration: str) -> bool:
    if ours.kind is not Kind.AMOUNT or theirs.kind is not Kind.AMOUNT:
        return bool(ours.readings and theirs.readings) and ours.same_time(theirs) and not alteration
    if alteration in ("sign", "scale", "currency") or (alteration == "unit" and not theirs.unit.dimension):
        return False
    has_the_unit = ours.unit.fits(theirs.unit) and ours.unit.size == theirs.unit.size
    if ours.unit.dimension and theirs.unit.dimension and not has_the_unit:
        return False
    sizes = [abs(theirs.value)]
    if ours.unit.dimension == "money" and not theirs.unit.dimension and theirs.step == 1 and ours.step < 1:
        sizes.append(sizes[0] / 100)  # A field in cents.
    return any(ours.rounds(size if ours.value >= 0 else -size) for size in sizes)


def _is_computed(
    case: CheckContext, result: FigureResult, checked: CheckedJudgement, results: list[FigureResult]
) -> bool:
    if not (result.claim and checked.judgement.formulas):
        return False
    evidence = case.cached(SourceFigures)
    # A count such as "both cards" and the figures that were worked out already may be operands too.
    own = [
        SourceFigure(one.figure, (0, 0), "", source=0)
        if one.status in _WORKED_OUT
        else constant(one.figure.value)
        for one in results
        if one.status in _WORKED_OUT or one.status is FigureStatus.CASUAL
    ]
    known = [*evidence.everything, *evidence.asked, *own]
    wording = f"{result.claim.sentence} {result.claim.question}".lower()
    names_a_period = result.figure.unit.dimension == "time" or bool(cues.PERIOD_WORDS.search(wording))
    formulas = checked.judgement.formulas[:MAX_FORMULAS]
    return any(follows(result.figure, formula, known, names_a_period=names_a_period) for formula in formulas)


_WORKED_OUT = (FigureStatus.DERIVED, FigureStatus.VERIFIED)
