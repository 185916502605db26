"""The check-up: what the policy would do with an uploaded file. Nothing here reads or writes the ledger."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from itertools import islice
from typing import Annotated, Literal, NamedTuple

from fastapi import APIRouter, Form, Request, Response, UploadFile

from assurance.checklist import Checklist
from assurance.errors import InputError
from assurance.intake import Options, Row, read_queue
from assurance.item import DATA_CLASSES
from assurance.policy.router import route_item
from assurance.review.causes import cause_of
from assurance.rulings import Route
from assurance.web.exhibit import Exhibit
from assurance.web.render import render, sentence
from assurance.web.service import OWN_FORM, Anyone, Shared

MAX_ROWS = 5_000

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
    exhibit: Exhibit


@dataclass
class Results:
    routes: Counter[str] = field(default_factory=Counter)
    causes: Counter[tuple[Route, str]] = field(default_factory=Counter)
    examples: dict[tuple[Route, str], list[Example]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    cut: bool = False

    def add(self, row: Row, checklist: Checklist, data_class: str | None, as_of: date) -> None:
        route, cause, findings = Route.BLOCK, _UNREADABLE, []
        item = row.item.model_copy(update={"data_class": row.item.data_class or data_class})
        if not row.problem:
            found = checklist.examine(item, as_of)
            ruled = route_item(item, found.required, found.advisory, checklist.policy)
            route, cause = ruled.route, cause_of(ruled.policy_id, found.required, found.advisory)
            findings = [
                one for result in (found.required | found.advisory).values() for one in result.findings
            ]
        self.routes[route] += 1
        # The random draw says nothing about an answer.
        if route is not Route.AUTO and cause != "FIN-AI-009":
            self.causes[route, cause] += 1
            if len(shown := self.examples.setdefault((route, cause), [])) < _SHOWN_PER_CAUSE:
                shown.append(Example(row, Exhibit(item, findings)))

    @property
    def worst_first(self) -> list[tuple[tuple[Route, str], int]]:
        return sorted(self.causes.most_common(), key=lambda counted: -list(Route).index(counted[0][0]))


@router.get("/checkup")
def checkup_page(request: Request, service: Shared, _: Anyone) -> Response:
    return _page(request, service.assessor.policy.name)


@router.post("/checkup", dependencies=OWN_FORM)
def check_file(
    request: Request,
    service: Shared,
    _: Anyone,
    file: UploadFile,
    data_class: Annotated[Literal["PUBLIC", "INTERNAL", "SENSITIVE"], Form()] = "PUBLIC",
    content: Annotated[str, Form()] = "",
    sources: Annotated[str, Form()] = "",
    date_order: Annotated[Literal["DMY", "MDY", "YMD"] | None, Form()] = None,
    decimal: Annotated[Literal["point", "comma"] | None, Form()] = None,
    encoding: Annotated[str | None, Form()] = None,
    sheet: Annotated[str | None, Form()] = None,
) -> Response:
    assessor, results = service.assessor, Results()
    options = Options(
        mapping={
            name: column.strip()
            for name, column in {"content": content, "sources": sources}.items()
            if column.strip()
        },
        date_order=date_order,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
        note=lambda note: results.notes.append(_for_this_page(note)),
    )
    try:
        rows = read_queue(file.file, **options)
        for row in islice(rows, MAX_ROWS):
            results.add(row, assessor.checklist, assessor.policy.gap_class(data_class), assessor.today())
        results.cut = next(rows, None) is not None
        if not results.routes:
            raise InputError("the file has no rows")
    except InputError as error:
        return _page(request, assessor.policy.name, 422, refusal=_for_this_page(sentence(str(error))))
    return _page(request, assessor.policy.name, results=results, name=file.filename or "the file")


def _for_this_page(words: str) -> str:
    for option, label in _ON_THIS_PAGE.items():
        words = words.replace(option, label)
    return words.replace("--map FIELD=COLUMN", "“If the file is not understood”")


def _page(
    request: Request,
    policy: str,
    status: int = 200,
    *,
    results: Results | None = None,
    name: str = "",
    refusal: str = "",
) -> Response:
    values = {"results": results, "name": name, "refusal": refusal}
    return render(request, "checkup", status, policy=policy, classes=DATA_CLASSES, most=MAX_ROWS, **values)
