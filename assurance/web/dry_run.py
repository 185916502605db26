"""The check-up: what the policy would do with an uploaded file, or two. Nothing here is recorded."""

from collections import Counter
from dataclasses import dataclass, field
from io import BytesIO
from itertools import islice
from typing import Annotated, Literal, NamedTuple

from fastapi import APIRouter, Depends, Form, Request, Response, UploadFile

from assurance.errors import InputError
from assurance.intake import Options, Row, read_queue
from assurance.model.fields import DATA_CLASSES
from assurance.model.item import Item
from assurance.model.routes import Route, RoutingDecision
from assurance.pipeline.assessor import Assessor
from assurance.pipeline.check_runner import CheckResults
from assurance.review.hold_reasons import cause_of
from assurance.web.comparison import compared, suite_of_ids, uploaded_suite
from assurance.web.highlights import Highlights
from assurance.web.render import render, sentence
from assurance.web.service import OWN_FORM, Anyone, Shared

MAX_ROWS = 5_000
MAX_VERIFIED_ROWS = 500
"""With a verifier each row may cost a request, from the budget that live answers need too."""
MAX_UNPACKED_BYTES = 100_000_000

_SHOWN_PER_CAUSE = 20
_UNREADABLE = "FIN-AI-013"
# The reader's remedies are written for the command line.
_ON_THIS_PAGE = {
    "--map content=COLUMN": "“Column of the answer”",
    "--date-order": "“Order of dates”",
    "--decimal": "“Decimal mark”",
    "--encoding": "“Encoding”",
    "--sheet": "“Sheet”",
}

router = APIRouter()


class Example(NamedTuple):
    row: Row
    exhibit: Highlights


@dataclass
class Results:
    routes: Counter[str] = field(default_factory=Counter)
    causes: Counter[tuple[Route, str]] = field(default_factory=Counter)
    examples: dict[tuple[Route, str], list[Example]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    cut: bool = False

    def add_all(self, rows: list[Row], assessor: Assessor, data_class: str | None) -> None:
        items = [
            row.item.model_copy(update={"data_class": row.item.data_class or data_class}) for row in rows
        ]
        readable = (item for row, item in zip(rows, items, strict=True) if not row.problem)
        evaluated = assessor.verifier.evaluate(readable, assessor.today())
        for row, item in zip(rows, items, strict=True):
            self._add(row, item, None if row.problem else next(evaluated))

    def _add(self, row: Row, item: Item, evaluated: tuple[CheckResults, RoutingDecision] | None) -> None:
        route, cause, findings = Route.BLOCK, _UNREADABLE, []
        if evaluated:
            found, ruled = evaluated
            route, cause = ruled.route, cause_of(ruled.policy_id, found.required, found.advisory)
            findings = [
                one for result in (found.required | found.advisory).values() for one in result.findings
            ]
        self.routes[route] += 1
        # The random draw says nothing about an answer.
        if route is not Route.AUTO and cause != "FIN-AI-009":
            self.causes[route, cause] += 1
            if len(shown := self.examples.setdefault((route, cause), [])) < _SHOWN_PER_CAUSE:
                shown.append(Example(row, Highlights(item, findings)))

    @property
    def worst_first(self) -> list[tuple[tuple[Route, str], int]]:
        return sorted(self.causes.most_common(), key=lambda counted: -list(Route).index(counted[0][0]))


@dataclass
class UploadForm:
    """The form's fields. A refusal hands them back, so that one answer is not lost to the next question."""

    data_class: Annotated[Literal["PUBLIC", "INTERNAL", "SENSITIVE"] | None, Form()] = None
    content: Annotated[str, Form()] = ""
    sources: Annotated[str, Form()] = ""
    date_order: Annotated[Literal["DMY", "MDY", "YMD"] | None, Form()] = None
    decimal: Annotated[Literal["point", "comma"] | None, Form()] = None
    encoding: Annotated[str, Form()] = ""
    sheet: Annotated[str, Form()] = ""

    def options(self) -> Options:
        columns = {"content": self.content.strip(), "sources": self.sources.strip()}
        return Options(
            mapping={name: column for name, column in columns.items() if column},
            date_order=self.date_order,
            decimal=self.decimal,
            encoding=self.encoding or None,
            sheet=self.sheet or None,
        )


@router.get("/checkup")
def checkup_page(request: Request, service: Shared, _: Anyone) -> Response:
    return _page(request, service.assessor, UploadForm())


@router.post("/checkup", dependencies=OWN_FORM)
def check_file(
    request: Request,
    service: Shared,
    _: Anyone,
    chosen: Annotated[UploadForm, Depends()],
    file: UploadFile,
    baseline: UploadFile | None = None,
    suite: UploadFile | None = None,
) -> Response:
    assessor, results = service.assessor, Results()
    # A browser sends a field for which no file was chosen as a file with no name.
    earlier, expected = (one.file.read() if one and one.filename else None for one in (baseline, suite))
    content, data_class = file.file.read(), assessor.policy.gap_class(chosen.data_class)
    options = chosen.options() | Options(note=lambda note: results.notes.append(_for_this_page(note)))
    try:
        rows = _rows(content, "the file", data_class, options)
        if earlier is not None:
            before = _rows(earlier, "the earlier run", data_class, options)
            if max(len(before), len(rows)) > MAX_ROWS:
                raise InputError(f"each run may have {MAX_ROWS:,} rows here; use `assure gate` for more")
            cases = suite_of_ids(before) if expected is None else uploaded_suite(expected, MAX_ROWS)
            return compared(assessor, earlier, content, cases, data_class, options)
        if expected is not None:
            raise InputError("a suite is for comparing two runs; choose the earlier run too")
    except InputError as error:
        refusal, comparing = _for_this_page(sentence(str(error))), (earlier, expected) != (None, None)
        return _page(request, assessor, chosen, 422, refusal=refusal, comparing=comparing)
    results.add_all(rows[: _most_rows(assessor)], assessor, data_class)
    results.cut = len(rows) > _most_rows(assessor)
    return _page(request, assessor, UploadForm(), results=results, name=file.filename or "the file")


def _most_rows(assessor: Assessor) -> int:
    return MAX_VERIFIED_ROWS if assessor.verifier.backend else MAX_ROWS


def _rows(content: bytes, called: str, data_class: str | None, options: Options) -> list[Row]:
    """Up to one more than the limit."""
    rows, size = [], 0
    try:
        for row in islice(read_queue(BytesIO(content), **options), MAX_ROWS + 1):
            if (size := size + row.size) > MAX_UNPACKED_BYTES:
                raise InputError(f"it unpacks to more than {MAX_UNPACKED_BYTES:,} bytes; split it")
            rows.append(row)
    except InputError as error:
        raise InputError(f"{called} was not understood: {error}") from None
    if not rows:
        raise InputError(f"{called} has no rows")
    readable = [row.item for row in rows if not row.problem]
    if readable and not data_class and not any(item.data_class for item in readable):
        raise InputError(
            f"{called} does not say if its answers are public, internal or sensitive; choose a “Data class”"
        )
    return rows


def _for_this_page(words: str) -> str:
    for option, label in _ON_THIS_PAGE.items():
        words = words.replace(option, label)
    return words.replace("--map FIELD=COLUMN", "“If the file is not understood”")


def _page(
    request: Request,
    assessor: Assessor,
    chosen: UploadForm,
    status: int = 200,
    *,
    results: Results | None = None,
    name: str = "",
    refusal: str = "",
    comparing: bool = False,
) -> Response:
    values = {"results": results, "name": name, "refusal": refusal, "chosen": chosen, "comparing": comparing}
    policy = assessor.policy
    return render(
        request, "checkup", status, policy=policy, classes=DATA_CLASSES, most=_most_rows(assessor), **values
    )
