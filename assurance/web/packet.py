"""The approval packet, and the forms that act on it."""

from typing import Annotated, Literal, get_args

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel

from assurance.errors import InputError, PolicyError
from assurance.model.routes import RULES
from assurance.review.assignment import claim
from assurance.review.backlog import Filter
from assurance.review.edits import edit_answer
from assurance.review.hold_reasons import cause_of
from assurance.review.packet import ORIGINS, describe_event, read_packet
from assurance.review.state import Action, AssessmentState
from assurance.review.verdicts import Reply
from assurance.web import highlights
from assurance.web.middleware import Caller
from assurance.web.queue import Wanted, in_query, just_done, move_on
from assurance.web.render import link, render, sentence
from assurance.web.service import OWN_FORM, Reader, Service, Shared, http_status

router = APIRouter()

Choice = Literal["approve", "reject", "edit", "claim", "unclaim", "skip"]


class VerdictForm(BaseModel):
    """What a reviewer has typed, which a refusal hands back."""

    reason: str = ""
    conditions: str = ""
    content: str = ""


@router.get("/items/{identifier:path}")
def packet_page(
    request: Request, identifier: str, service: Shared, caller: Reader, wanted: Wanted, done: str = ""
) -> Response:
    state = service.state(identifier, caller)
    return _page(request, service, caller, state, wanted, done=just_done(service, caller, done))


@router.post("/items/{identifier}/{choice}", dependencies=OWN_FORM)
def choose(
    request: Request,
    identifier: str,
    choice: Choice,
    service: Shared,
    caller: Reader,
    wanted: Wanted,
    reason: Annotated[str, Form()] = "",
    conditions: Annotated[str, Form()] = "",
    content: Annotated[str, Form()] = "",
) -> Response:
    evidence = service.state(identifier, caller).evidence
    identifier, index = evidence.assessment_id, evidence.index or 0
    # A browser sends each line break as CRLF.
    lines = (text.replace("\r\n", "\n") for text in (reason, conditions, content))
    typed = VerdictForm(**dict(zip(VerdictForm.model_fields, lines, strict=True)))
    try:
        reply = _act(service, caller, identifier, choice, typed)
        status, refusal = http_status(reply), f"{reply.decision}. {reply.reason} {reply.note}"
    except (InputError, PolicyError) as error:
        reply, status, refusal = None, 422, sentence(str(error))
    if choice == "skip":
        return move_on(service, caller, wanted, index)
    if reply is None or reply.refused:
        state = service.state(identifier, caller)
        return _page(request, service, caller, state, wanted, status, refusal=refusal, retry={choice: typed})
    if choice in ("claim", "unclaim", "edit"):
        return RedirectResponse(link(f"/items/{reply.assessment_id}", in_query(wanted)), 303)
    if choice == "reject" and evidence.opens == "audit":
        return RedirectResponse(link(f"/recall/{identifier}", in_query(wanted)), 303)
    return move_on(service, caller, wanted, index, done=identifier)


def _act(service: Service, caller: Caller, identifier: str, choice: Choice, typed: VerdictForm) -> Reply:
    desk, person = service.desk("console"), caller.person
    match choice:
        case "approve":
            return desk.verdict(identifier, "APPROVED", person, typed.reason, typed.conditions)
        case "reject":
            return desk.verdict(identifier, "REJECTED", person, typed.reason)
        case "edit":
            return edit_answer(desk, identifier, typed.content, person, typed.reason)
        case _:
            return claim(desk, identifier, person, take=choice == "claim")


def _page(
    request: Request,
    service: Service,
    caller: Caller,
    state: AssessmentState,
    wanted: Filter,
    status: int = 200,
    *,
    done: AssessmentState | None = None,
    refusal: str = "",
    retry: dict[Choice, VerdictForm] | None = None,
) -> Response:
    evidence = state.evidence
    with service.assessor.ledger.read() as view:
        packet = read_packet(view, evidence.assessment_id)
    queue = state.queue or wanted.queue
    return render(
        request,
        "packet",
        status,
        state=state,
        packet=packet,
        evidence=evidence,
        exhibit=highlights.Highlights(packet.item, evidence.findings),
        limits=highlights,
        cause=cause_of(evidence.policy_id, evidence.required, evidence.advisory),
        rule=RULES[evidence.policy_id].meaning,
        origin=ORIGINS[evidence.evidence_origin],
        objections={action: state.objection(caller.person, action) for action in get_args(Action)},
        history=[(event, describe_event(event)) for event in packet.history],
        deliveries=state.deliveries,
        queue=queue,
        left=service.backlog.causes()[queue].total(),
        query=in_query(wanted if queue == wanted.queue else Filter(queue)),
        done=done,
        refusal=refusal,
        retry=retry or {},
    )
