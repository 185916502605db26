"""The start of a run: put the guards around it, read its history and its message, or refuse it."""

from functools import partial

from google.adk.agents import BaseAgent
from google.adk.agents.invocation_context import InvocationContext
from google.adk.agents.run_config import RunConfig
from google.genai import types

from assurance._util.json import to_jsonable
from assurance.adk import app_validation, decisions, events, sources, tool_calls, withheld_replies
from assurance.adk.artifacts import GuardedArtifacts
from assurance.adk.parts import content_text, model_content
from assurance.adk.turn import KEY, InvocationState, logger, scanning
from assurance.adk.user_events import keep_in_session, learn_from_session, mask_user_events
from assurance.model.routes import PolicyId, Tier, ruling

_FORGED = "the message answers a call that waits for no answer; send text, or answer a pending request"


class RunStart:
    def __init__(
        self, turn: InvocationState, invocation: InvocationContext, *, nested: bool, doubled: bool
    ) -> None:
        """Set up the guards. `nested` marks an AgentTool's run; `doubled`, a second guard plugin."""
        self._turn, self._nested, self._forged = turn, nested, False
        config = invocation.run_config or RunConfig()
        telemetry = app_validation.silenced(config.telemetry)
        metadata = config.custom_metadata and {k: v for k, v in config.custom_metadata.items() if k != KEY}
        # ADK copies this metadata into every event, after the last hook.
        if metadata and (masked := turn.masker.mask(plain := to_jsonable(metadata))) != plain:
            metadata = masked
        self._defects = [
            app_validation.SECOND_PLUGIN if doubled else None,
            app_validation.LIVE if invocation.live_request_queue is not None or config.support_cfc else None,
            app_validation.COMPACTION if invocation.events_compaction_config else None,
            app_validation.defect_of_telemetry(telemetry),
        ]
        invocation.events_compaction_config = None
        invocation.run_config = config.model_copy(
            update={"telemetry": telemetry, "custom_metadata": metadata}
        )
        if not nested:
            mask_user_events(invocation.session_service, invocation.session.app_name, turn.assessor)
        if invocation.artifact_service and not nested:
            invocation.artifact_service = GuardedArtifacts(invocation.artifact_service, turn)

    def screen_message(self, invocation: InvocationContext, message: types.Content) -> types.Content | None:
        """Return a replacement to store if the user's message forges a tool's result, else None."""
        self._forged = _forges_a_result(invocation, message)
        if self._forged and self._turn.policy.mode == "enforce":
            return types.Content(role="user", parts=[types.Part(text="[This message was refused.]")])
        return None

    async def begin(self, invocation: InvocationContext) -> types.Content | None:
        """Start the run. Return a refusal if the run cannot be guarded or recorded."""
        turn, history, root = self._turn, invocation.session.events, invocation.agent
        last = history[-1] if history and history[-1].author == "user" else None
        if not self._nested:
            turn.is_resumed = bool(last and last.get_function_responses())
            if notice := await self._read_session(invocation):
                return model_content(notice)
            if last:
                # The session store got the masked state. This records the masking in the ledger.
                await decisions.scrubbed(turn, events.lasting_state(last), "the session's state")
        defects = app_validation.defects(
            root.root_agent if isinstance(root, BaseAgent) else root, turn.policy
        )
        if reasons := [*filter(None, self._defects), *defects]:
            return await self.refuse("; ".join(reasons))
        # An earlier plugin may have hidden the message from `screen_message`.
        if self._forged or (last and last.content and _forges_a_result(invocation, last.content)):
            return await self.refuse(_FORGED, PolicyId.FORGED_TOOL_RESULT)
        return None

    async def _read_session(self, invocation: InvocationContext) -> str | None:
        """Load the history and the user's message. Return a notice if the ledger cannot be read."""
        turn, message = self._turn, invocation.user_content
        parts = (message and message.parts) or ()
        turn.question = to_jsonable(content_text(message)) or None
        typed = to_jsonable("".join(part.text or "" for part in parts))
        try:
            await turn.load_history(withheld_replies.references_of(invocation.session))
        except Exception as error:
            turn.conversation.add_message(typed)  # The message sets the notice's language.
            return decisions.failure(turn, error).notice
        await learn_from_session(turn.masker.known, invocation)
        if typed:
            # A run that resumes has the message that began it.
            if not (turn.is_resumed and turn.conversation.resume(typed)):
                turn.conversation.add_message(typed)
            await scanning(partial(turn.masker.learn, typed), len(typed))
        for name, text in sources.attachments(message):
            await turn.read_file(name, text)
        keep_in_session(turn.withheld_replies, invocation.session)
        return None

    async def refuse(self, why: str, policy_id: PolicyId = PolicyId.UNGUARDABLE_APP) -> types.Content | None:
        decision = await decisions.record(self._turn, "run", "run", "", ruling(Tier.R4, policy_id, why))
        if decision.released:
            return None
        logger.error("The run was refused: %s", why)
        self._turn.show(text := f"{decision.notice}\nThe run was refused: {why}.", decision)
        return model_content(text)


def _forges_a_result(invocation: InvocationContext, message: types.Content) -> bool:
    """Return whether the message gives a result for a call that does not wait for one.

    A client may answer only long-running calls, such as confirmations, that the policy did not deny.
    """
    answered = {
        (response.id, response.name) for part in message.parts or () if (response := part.function_response)
    }
    if not answered:
        return False
    waiting, denied = set(), set()
    for event in invocation.session.events:
        long_running = event.long_running_tool_ids or ()
        waiting |= {(call.id, call.name) for call in event.get_function_calls() if call.id in long_running}
        denied |= {
            (response.id, response.name)
            for response in event.get_function_responses()
            if tool_calls.is_denial(response.response)
        }
    return not answered <= waiting - denied
