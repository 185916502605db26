"""The plugin manager of one invocation. It runs ADK's own chain of hooks, then checks what came of it.

So the order of plugins does not matter, observers still run, and what is checked is what happens.
"""

from collections.abc import Awaitable, Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.agents.callback_context import CallbackContext
from google.adk.agents.invocation_context import InvocationContext
from google.adk.agents.run_config import RunConfig, StreamingMode  # type: ignore[attr-defined]
from google.adk.events import Event
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.plugins import BasePlugin, PluginManager
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext
from google.genai import types

from assurance._util.json import to_jsonable
from assurance.adk import (
    addressees,
    answers,
    app_validation,
    delivery,
    endings,
    events,
    model_calls,
    sources,
    tool_calls,
)
from assurance.adk.artifacts import GuardedArtifacts
from assurance.adk.callbacks import short_circuits, wrap_callbacks
from assurance.adk.turn import KEY, Decision, InvocationState, logger, off_loop
from assurance.adk.user_events import learn_from_session, mask_user_events
from assurance.errors import AssuranceError
from assurance.model.routes import Tier, ruling

_FORGED = "the message answers a call that waits for no answer; send text, or answer a pending request"


class GuardPlugin(BasePlugin):
    """Puts a gate in place at the first hook of a run that reaches it."""

    def turn_for(self, invocation: InvocationContext) -> InvocationState:
        raise NotImplementedError

    async def on_user_message_callback(
        self, *, invocation_context: InvocationContext, user_message: types.Content
    ) -> types.Content | None:
        if isinstance(invocation_context.plugin_manager, GuardedPluginManager):
            return None
        return GuardedPluginManager(self, invocation_context).screen_message(invocation_context, user_message)

    async def before_run_callback(self, *, invocation_context: InvocationContext) -> types.Content | None:
        if isinstance(invocation_context.plugin_manager, GuardedPluginManager):
            return None
        return await GuardedPluginManager(self, invocation_context).begin(invocation_context)


class _OfThisTurn(GuardPlugin):
    """AgentTool hands the list of plugins to its nested run, which thereby shares evidence and limits."""

    def __init__(self, name: str, turn: InvocationState) -> None:
        super().__init__(name)
        self._turn = turn

    def turn_for(self, invocation: InvocationContext) -> InvocationState:
        return self._turn


class GuardedPluginManager(PluginManager):
    def __init__(self, plugin: GuardPlugin, invocation: InvocationContext) -> None:
        """Take the place of the invocation's manager, which stays the Runner's."""
        super().__init__()
        self.turn = turn = plugin.turn_for(invocation)
        others = [one for one in invocation.plugin_manager.plugins if not isinstance(one, GuardPlugin)]
        doubled = len(invocation.plugin_manager.plugins) > len(others) + 1
        self.plugins = [_OfThisTurn(plugin.name, turn), *others]
        self._nested = isinstance(plugin, _OfThisTurn)
        self._judged: dict[ToolContext, tuple[Decision, bool]] = {}
        self._raised: set[ToolContext] = set()
        self._results: dict[str | None, tuple[Decision, bool]] = {}

        config = invocation.run_config or RunConfig()
        telemetry = app_validation.silenced(config.telemetry)
        metadata = config.custom_metadata and {k: v for k, v in config.custom_metadata.items() if k != KEY}
        # ADK copies it into every event, after the last hook.
        if metadata and (masked := turn.masker.mask(plain := to_jsonable(metadata))) != plain:
            metadata = masked
        self._defects = [
            app_validation.SECOND_PLUGIN if doubled else None,
            app_validation.LIVE if invocation.live_request_queue is not None or config.support_cfc else None,
            app_validation.COMPACTION if invocation.events_compaction_config else None,
            app_validation.defect_of_telemetry(telemetry),
        ]
        self._forged = False
        self._agents: dict[str, BaseAgent] = {}
        self._in_workflow = invocation.agent is None
        turn.only_chats &= not self._nested and addressees.only_chats(_root_of(invocation.agent))
        invocation.plugin_manager, invocation.events_compaction_config = self, None
        invocation.run_config = config.model_copy(
            update={"streaming_mode": StreamingMode.NONE, "telemetry": telemetry, "custom_metadata": metadata}
        )
        if not self._nested:
            mask_user_events(
                invocation.session_service, invocation.session.app_name, turn.policy.sensitive_data
            )
        if invocation.artifact_service and not self._nested:
            invocation.artifact_service = GuardedArtifacts(invocation.artifact_service, turn)

    def screen_message(self, invocation: InvocationContext, message: types.Content) -> types.Content | None:
        """What to store instead of a message that would put a result of its own in the model's view."""
        self._forged = _forges_a_result(invocation, message)
        if self._forged and self.turn.policy.mode == "enforce":
            return types.Content(role="user", parts=[types.Part(text="[This message was refused.]")])
        return None

    async def begin(self, invocation: InvocationContext) -> types.Content | None:
        """The refusal of the run, if it cannot be guarded or recorded."""
        turn, history = self.turn, invocation.session.events
        if not self._nested:
            turn.question = to_jsonable(answers.content_text(invocation.user_content)) or None
            if failure := await turn.load_history():
                return answers.model_content(failure.notice)
            await learn_from_session(turn.masker.known, invocation)
            await self._log_message(invocation.user_content)
            if history and history[-1].author == "user":
                # The store got it masked. This puts that on record.
                await turn.scrubbed(events.lasting_state(history[-1]), "the session's state")
        if found := [
            *filter(None, self._defects),
            *app_validation.defects(_root_of(invocation.agent), turn.policy),
        ]:
            return await self._refuse("; ".join(found))
        # An earlier plugin may have kept the message from us.
        last = history[-1] if history and history[-1].author == "user" else None
        if self._forged or (last and last.content and _forges_a_result(invocation, last.content)):
            return await self._refuse(_FORGED, "FIN-AI-022")
        return None

    async def _log_message(self, message: types.Content | None) -> None:
        if typed := "".join(part.text or "" for part in (message and message.parts) or ()):
            self.turn.conversation.add_message(typed := to_jsonable(typed))
            await off_loop(partial(self.turn.masker.learn, typed))
        for name, text in sources.attachments(message):
            await self.turn.read_file(name, text)

    async def _refuse(self, why: str, policy_id: str = "FIN-AI-019") -> types.Content | None:
        decision = await self.turn.record("run", "run", "", ruling(Tier.R4, policy_id, why))
        if decision.released:
            return None
        logger.error("The run was refused: %s", why)
        self.turn.show(text := f"{decision.notice}\nThe run was refused: {why}.", decision)
        return answers.model_content(text)

    async def run_before_run_callback(self, *, invocation_context: InvocationContext) -> types.Content | None:
        refusal = await self.begin(invocation_context)
        return refusal or await super().run_before_run_callback(invocation_context=invocation_context)

    async def run_before_agent_callback(
        self, *, agent: BaseAgent, callback_context: CallbackContext
    ) -> types.Content | None:
        self._agents[agent.name] = agent
        self.turn.only_chats &= addressees.only_chats(agent) and not self._running()
        # A workflow's agents, and those made during the run, are first seen here.
        if defect := app_validation.defect_of(agent, self.turn.policy):
            return await self._refuse(defect)
        if (rule := self.turn.policy.tools.get(agent.name)) and rule.access == "prohibited":
            return answers.model_content((await tool_calls.judge(self.turn, agent.name, rule, {})).notice)
        if isinstance(agent, LlmAgent):
            self.turn.agent = agent
        return await super().run_before_agent_callback(agent=agent, callback_context=callback_context)

    async def run_before_model_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest
    ) -> Any:
        self.turn.endings.begin(_speaker(callback_context))
        arguments: dict[str, Any] = {"callback_context": callback_context, "llm_request": llm_request}
        return await self._after_plugins(
            "before_model", super().run_before_model_callback(**arguments), arguments
        )

    async def run_after_model_callback(
        self, *, callback_context: CallbackContext, llm_response: LlmResponse
    ) -> Any:
        reason = endings.early_end_of(llm_response)
        self.turn.endings.note(_speaker(callback_context), reason, answers.texts_of(llm_response))
        if not llm_response.partial and (said := answers.content_text(llm_response.content)).strip():
            self.turn.undecided.setdefault(said, None)
        arguments: dict[str, Any] = {"callback_context": callback_context, "llm_response": llm_response}
        return await self._after_plugins(
            "after_model", super().run_after_model_callback(**arguments), arguments
        )

    async def run_before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext
    ) -> Any:
        if (real := self.turn.hidden_args.pop(tool_context.function_call_id, None)) is not None:
            tool_args.clear()
            tool_args.update(real)
        chain = super().run_before_tool_callback(tool=tool, tool_args=tool_args, tool_context=tool_context)
        arguments = {"tool": tool, "args": tool_args, "tool_context": tool_context}
        return await self._after_plugins("before_tool", chain, arguments)

    async def run_after_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext, result: dict[str, Any]
    ) -> Any:
        # Before any other hook, which could put a success in the place of a failure.
        judged, denied = self._judged.get(tool_context, (None, False))
        if judged and not (denied or tool_context in self._raised):
            await tool_calls.log_return(self.turn, tool, tool_args, tool_context, result)
        chain = super().run_after_tool_callback(
            tool=tool, tool_args=tool_args, tool_context=tool_context, result=result
        )
        arguments = {"tool": tool, "args": tool_args, "tool_context": tool_context, "tool_response": result}
        return await self._after_plugins("after_tool", chain, arguments)

    async def _after_plugins(self, hook: str, chain: Awaitable[Any], arguments: dict[str, Any]) -> Any:
        """Check now, unless the agent's own callbacks are still to come."""
        with self._cleansing():
            result = await chain
        agent = _agent_in(hook, arguments)
        if not short_circuits(hook, result) and wrap_callbacks(agent, hook):
            return None
        return await self._check(hook, agent, result, arguments)

    async def behind_callbacks(self, hook: str, callbacks: Awaitable[Any], arguments: dict[str, Any]) -> Any:
        with self._cleansing():
            result = await callbacks
        return await self._check(hook, _agent_in(hook, arguments), result, arguments)

    async def _check(self, hook: str, agent: BaseAgent | None, result: Any, arguments: dict[str, Any]) -> Any:
        turn = self.turn
        if hook == "before_model" and not result:
            await model_calls.log_request(turn, arguments["callback_context"], arguments["llm_request"])
            return await model_calls.screen_request(turn, agent, arguments["llm_request"])
        if hook.endswith("model"):
            if not (response := result or arguments["llm_response"]).partial:
                speaker, reason = _speaker(arguments["callback_context"]), endings.early_end_of(response)
                turn.endings.conclude(speaker, reason, answers.texts_of(response))
            shown = await model_calls.screen_response(turn, agent, response)
            if hook == "after_model":
                model_calls.keep_from_trace_view(agent, arguments["llm_response"], shown)
            return shown
        tool, args, context = arguments["tool"], arguments["args"], arguments["tool_context"]
        if hook == "before_tool":
            if result is not None:
                return result
            decision = await tool_calls.before_call(turn, tool, args, context)
            self._judged[context] = decision, (denied := not tool_calls.may_run(tool, args, turn, decision))
            return tool_calls.denial(tool.name, decision) if denied else None
        judged, denied = self._judged.pop(context, (None, False))
        if judged and denied:
            result = tool_calls.denial(tool.name, judged)
        else:
            result = arguments["tool_response"] if result is None else result
            result, judged = await tool_calls.after_call(turn, tool, args, context, result, judged)
        if judged:
            self._results[context.function_call_id] = judged, denied
        return result

    async def run_on_event_callback(
        self, *, invocation_context: InvocationContext, event: Event
    ) -> Event | None:
        with self._cleansing():
            edited = await super().run_on_event_callback(invocation_context=invocation_context, event=event)
        shown = event if edited is None else events.merged(event, edited)
        await self.screen_event(shown)
        if self._is_reply(shown):
            await delivery.note_reply(self.turn, shown)
            if self.turn.held_earlier and (laden := await delivery.with_deliveries(self.turn, shown)):
                return laden
        return None if edited is None else shown

    def _running(self) -> list[str]:
        return [context.function_call_id for context in self._judged if context.function_call_id]

    def _is_reply(self, event: Event) -> bool:
        """Whether it gives the requester an answer, or the notice in its place.

        A nested run's events go to the agent that called it.
        """
        if self._nested or KEY not in (event.custom_metadata or {}):
            return False
        author = self._agents.get(event.author)
        return addressees.is_reply(event, author, self._running(), in_workflow=self._in_workflow)

    async def screen_event(self, event: Event) -> None:
        await events.screen_event(self.turn, event, self._results)

    async def run_on_tool_error_callback(self, *, error: Exception, **call: Any) -> Any:
        self._raised.add(call["tool_context"])
        self._raise_if_still_telling(error)
        return await super().run_on_tool_error_callback(error=error, **call)

    async def run_on_model_error_callback(self, *, error: Exception, **call: Any) -> Any:
        self._raise_if_still_telling(error)
        return await super().run_on_model_error_callback(error=error, **call)

    async def run_on_agent_error_callback(self, *, error: Exception, **run: Any) -> None:
        self._raise_if_still_telling(error)
        await super().run_on_agent_error_callback(error=error, **run)

    def _raise_if_still_telling(self, error: Exception) -> None:
        """An exception's words reach the client, the stored session and ADK's spans."""
        for text, decision in self.turn.undecided.items():
            if decision is None:
                self.turn.masker.withhold(text, "[An answer that was never assessed.]")
        if not self.turn.masker.cleanse(error):
            raise AssuranceError(f"{type(error).__name__}, whose message may not be shown") from None

    @contextmanager
    def _cleansing(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._raise_if_still_telling(error)
            raise


def turn_of(context: ToolContext) -> InvocationState:
    """For a tool that records decisions of its own under the run's context."""
    gate = context.get_invocation_context().plugin_manager
    if not isinstance(gate, GuardedPluginManager):
        raise AssuranceError("this tool runs only under HardPolicyPlugin; run the `app`, not its bare agent")
    return gate.turn


def _agent_in(hook: str, arguments: dict[str, Any]) -> BaseAgent | None:
    """The agent whose callbacks ADK will run. For a workflow's tool node it runs none."""
    context = arguments["callback_context" if hook.endswith("model") else "tool_context"]
    if hook.endswith("tool") and context.node is not None:
        return None
    agent = context.get_invocation_context().agent
    return agent if isinstance(agent, BaseAgent) else None


def _speaker(context: CallbackContext) -> Hashable:
    return context.invocation_id, context.branch, context.node_path, context.agent_name


def _root_of(agent: object) -> object:
    return agent.root_agent if isinstance(agent, BaseAgent) else agent


def _forges_a_result(invocation: InvocationContext, message: types.Content) -> bool:
    """A client answers long-running calls, such as confirmations, unless the policy denied them."""
    answered = {(one.id, one.name) for part in message.parts or () if (one := part.function_response)}
    if not answered:
        return False
    waiting, denied = set(), set()
    for event in invocation.session.events:
        lasting = event.long_running_tool_ids or ()
        waiting |= {(call.id, call.name) for call in event.get_function_calls() if call.id in lasting}
        denied |= {
            (one.id, one.name) for one in event.get_function_responses() if tool_calls.is_denial(one.response)
        }
    return not answered <= waiting - denied
