"""Records that are not rows yet: wrappers around rows, columns, conversations and spans."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import lru_cache
from itertools import islice
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from assurance.intake.cells import parse_cell, parse_list
from assurance.intake.column_mapping import target_of
from assurance.intake.conversations import ConversationTurn, named, rows_of, text_of, turns_in
from assurance.intake.records import MAX_SHARING, TOO_DEEP, Fields, Note, Record, Unreadable
from assurance.intake.traces import Span, Traces, answers_in, evidence_in, is_span
from assurance.model.fields import normalize_field_name

# In order of preference: Vertex's results hold scores under the name that ADK's hold cases under.
_WRAPPERS = (
    *("evaluationdataset", "evalcases", "evalcaseresults", "evaldatasetdf", "testrundata", "goldens", "data"),
    *("rows", "items", "records", "results", "samples", "cases", "examples", "answers", "spans", "traces"),
    *("observations", "sessions"),
)
_TEST_RUN = ("testcases", "conversationaltestcases")
# What a wrapper, a conversation or a span states for every answer in it.
_INHERITED = {"data_class", "operation", "audience", "destination", "region", "requester", "fetched_at"}


def _session(names: Fields) -> Iterator[Fields | None]:
    meta = {"session_id": names.get("id"), "app": names.get("appname")}
    shared = {"meta": meta, "requester": names.get("userid")}
    return (
        row and row | shared
        for row in rows_of(turns_in(names["events"]) or [ConversationTurn()], names.get("id"))
    )


def _invocation(invocation: Any) -> ConversationTurn:
    names = named(invocation)
    between = named(names.get("intermediatedata"))
    turn = ConversationTurn(text_of(names.get("usercontent"), "question")).add_messages(
        between.get("invocationevents")
    )
    turn.use(parse_list(between.get("tooluses")), parse_list(between.get("toolresponses")))
    turn.answers = (
        ConversationTurn().add_messages([{"content": names.get("finalresponse"), "role": "model"}]).answers
    )
    return turn


def _eval_case(names: Fields) -> Iterator[Fields | None]:
    return rows_of([_invocation(one) for one in parse_list(names["conversation"])], names.get("evalid"))


def _eval_result(names: Fields) -> Iterator[Fields | None]:
    results = map(named, parse_list(names["evalmetricresultperinvocation"]))
    return rows_of([_invocation(one.get("actualinvocation")) for one in results], names.get("evalid"))


def _vertex_case(names: Fields) -> Iterator[Fields | None]:
    turn = ConversationTurn(text_of(names["prompt"], "question")).add_messages(
        names.get("intermediateevents")
    )
    turn.answers = [text_of(one, "content") for one in parse_list(names["responses"])]
    turn.sources += parse_list(names.get("context"))
    return rows_of([turn], names.get("evalcaseid"))


def _chat(key: str) -> Callable[[Fields], Iterator[Fields | None]]:
    def rows(names: Fields) -> Iterator[Fields | None]:
        turns = turns_in(names[key]) if isinstance(parse_cell(names[key]), list) else []
        if turns and not turns[0].sources:
            turns[0].sources = next(
                (parse_list(v) for k, v in names.items() if target_of(k) == "sources"), []
            )
        return rows_of(turns, names.get("id") or names.get("name"))

    return rows


def _langfuse_trace(names: Fields) -> Iterator[Fields | None]:
    spans = [Span.of(one) for one in parse_list(names["observations"]) if isinstance(one, dict)]
    trace = Span.of(names)
    yield trace.row(evidence_in([trace, *spans]))


# The names that mark each shape, what it is called, and its rows. Only the last has an answer of its own.
_SHAPES = (
    ({"events"}, "an ADK session", _session),
    ({"evalmetricresultperinvocation"}, "ADK eval results", _eval_result),
    (
        {"conversation", "evalid"},
        "an ADK eval set, which holds expected answers and no real ones",
        _eval_case,
    ),
    ({"prompt", "responses"}, "Vertex evaluation cases", _vertex_case),
    ({"messages"}, "conversations", _chat("messages")),
    ({"turns"}, "conversations", _chat("turns")),
    ({"userinput"}, "conversations", _chat("userinput")),
    ({"observations", "output"}, "Langfuse traces", _langfuse_trace),
)


@lru_cache(maxsize=64)
def _is_row(keys: tuple[str, ...]) -> bool:
    """Whether these are surely an answer's own fields."""
    names = {normalize_field_name(key) for key in keys}
    traced = {"traceid", "type"} <= names or bool({"spankind", "observations"} & names)
    return "content" in names or (not traced and any(target_of(key) == "content" for key in keys))


def _by_row(fields: Fields) -> list[Fields] | None:
    """A table that is written by column, as pandas and Hugging Face datasets do."""
    if isinstance(columns := fields.get("columns"), list) and isinstance(fields.get("data"), list):
        return [dict(zip(map(str, columns), parse_list(row), strict=False)) for row in fields["data"]]
    if len(fields) < 2 or not all(isinstance(column, list | dict) for column in fields.values()):
        return None
    table = {
        key: dict(enumerate(cells)) if isinstance(cells, list) else cells for key, cells in fields.items()
    }
    first = next(iter(table.values()))
    answers = [cell for key, cells in table.items() if target_of(key) == "content" for cell in cells.values()]
    if not answers or not all(isinstance(cell, str | None) for cell in answers):
        return None
    if not all(str(at).isdigit() for at in first) or any(
        cells.keys() != first.keys() for cells in table.values()
    ):
        return None
    return [{key: cells[at] for key, cells in table.items()} for at in first]


class Unpacker:
    """Turns a file's records into one record for each answer."""

    def __init__(self, mapping: Mapping[str, Sequence[str]], note: Note) -> None:
        self._note, self._told = note, set[str]()
        self._columns = {
            normalize_field_name(name)
            for some in mapping.values()
            for c in some
            for name in (c, c.split(".")[0])
        }
        self._answer = {
            normalize_field_name(name) for c in mapping.get("content", ()) for name in (c, c.split(".")[0])
        }
        self._traces: Traces | None = None
        self.unanswered = 0

    def tell(self, name: str) -> None:
        if name and name not in self._told:
            self._told.add(name)
            self._note(f"Read as {name}.")

    def rows(self, records: Iterable[Record]) -> Iterator[Record]:
        with ExitStack() as self._stack:
            for record in records:
                if type(record.fields.get("content")) is str or record.problem:
                    yield record
                else:
                    yield from self._guarded(record, self._unpack(record))
            for trace in self._traces or ():
                yield from self._guarded(trace[0][0], self._answers(trace))
        if self.unanswered:
            self._note(f"Turns or traces that are left, since they hold no answer: {self.unanswered:,}.")

    def _guarded(self, record: Record, rows: Iterator[Record]) -> Iterator[Record]:
        try:
            yield from rows
        except Unreadable as error:
            yield record._replace(fields={}, problem=str(error))
        except (RecursionError, PydanticSerializationError):  # Each text that is opened may nest anew.
            yield record._replace(fields={}, problem=TOO_DEEP)

    def _unpack(self, record: Record) -> Iterator[Record]:
        fields = record.fields
        if (rows := _by_row(fields)) is not None:
            return (yield from self._inner(record, rows))
        # A column that the user maps to the answer says that these are rows, whatever they look like.
        if _is_row(tuple(fields)) or not self._answer.isdisjoint(map(normalize_field_name, fields)):
            return (yield record)
        names = named(fields)
        if is_span(names):
            self._traces = self._traces or self._stack.enter_context(closing(Traces()))
            return self._traces.add(record)
        answered = any(target_of(key) == "content" for key in fields)
        for marks, name, read in _SHAPES[-1:] if answered else _SHAPES:
            if marks <= names.keys() and (found := list(read(names))):
                self.tell(name)
                self.unanswered += found.count(None)
                return (yield from self._inner(record, [row for row in found if row]))
        keys = [key for key in _TEST_RUN if key in names] or [key for key in _WRAPPERS if key in names][:1]
        if not answered and keys and all(isinstance(names[key], list | dict) for key in keys):
            return (yield from self._inner(record, [row for key in keys for row in parse_list(names[key])]))
        yield record

    def _answers(self, trace: list[tuple[Record, Span]]) -> Iterator[Record]:
        self.tell("spans, of which each trace gives one answer")
        answers = list(islice(answers_in([span for _, span in trace]), MAX_SHARING + 1))
        if len(answers) > MAX_SHARING:
            raise Unreadable(f"the trace has more than {MAX_SHARING} answers; export its root span too")
        self.unanswered += not answers
        for at, row in answers:
            yield from self._inner(trace[at][0], [row])

    def _inner(self, outer: Record, rows: Sequence[Any]) -> Iterator[Record]:
        shared = {
            key: value
            for key, value in outer.fields.items()
            if (target_of(key) in _INHERITED and not isinstance(value, list | dict))
            or normalize_field_name(key) in self._columns
        }
        for number, row in enumerate(rows, 1):
            raw = to_json(row, inf_nan_mode="null").decode()
            place = f"{outer.place}.{number}" if outer.place else f"row {number}"
            record = Record(outer.line, {}, raw, len(raw), place=place if len(rows) > 1 else outer.place)
            if not isinstance(row, dict):
                yield record._replace(problem="a row must be one JSON object")
                continue
            own = {target_of(key) for key, value in row.items() if value is not None} - {None}
            fields = {
                key: value for key, value in row.items() if value is not None or target_of(key) == "content"
            }
            fields = {key: value for key, value in shared.items() if target_of(key) not in own} | fields
            record = record._replace(fields=fields)
            yield from self._guarded(record, self._unpack(record))
