"""The verifier `auto`: the agent's own model, asked in a fresh context with no tools and no history."""

import asyncio
from collections.abc import Iterator

from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm, FallbackModel, LLMRegistry
from google.adk.models.llm_request import LlmRequest
from google.genai import types

from assurance.llm.gemini import Prompt, Reply, reply_of
from assurance.llm.retries import RequestFailed
from assurance.llm.unobserved import unobserved
from assurance.model.routes import RoutingDecision
from assurance.policy.calls import refuse_model_call
from assurance.policy.model import Policy
from assurance.verifier.backends import LanguageModel


def own_model(agent: LlmAgent | None, policy: Policy) -> LanguageModel | None:
    """None unless ADK implements the agent's model. Call it on the event loop that runs the agent."""
    if agent is None:
        return None
    try:
        model = agent.canonical_model
        members = list(_members(model))
    except (ValueError, ImportError):  # ADK has no class for this name, so the agent cannot call it either.
        return None
    if not all(kind.__module__.startswith("google.adk.") for _, kind in members):
        return None
    # The model's client may belong to this loop.
    loop = asyncio.get_running_loop()

    def refuse(data_class: str) -> RoutingDecision | None:
        return next(
            filter(None, (refuse_model_call(name, data_class, False, policy) for name, _ in members)), None
        )

    async def generate(prompt: Prompt) -> Reply:
        return await asyncio.wrap_future(
            asyncio.run_coroutine_threadsafe(_generate(agent, model, prompt), loop)
        )

    return LanguageModel(model.model, refuse, generate)


def _members(model: BaseLlm | str) -> Iterator[tuple[str, type[BaseLlm]]]:
    """The name and class of the model, and of each that it may fall back to."""
    yield (model, LLMRegistry.resolve(model)) if isinstance(model, str) else (model.model, type(model))
    for member in model.models if isinstance(model, FallbackModel) else ():
        yield from _members(member)


async def _generate(agent: LlmAgent, model: BaseLlm, prompt: Prompt) -> Reply:
    config, own = prompt.config(), agent.generate_content_config or types.GenerateContentConfig()
    # The request goes where the agent's go, and is billed and filtered alike. Only we retry it.
    config.http_options = (own.http_options or types.HttpOptions()).model_copy(
        update={"retry_options": types.HttpRetryOptions(attempts=1)}
    )
    config.http_options.headers = dict(config.http_options.headers or {})
    config.labels, config.safety_settings = own.labels and dict(own.labels), own.safety_settings
    message = types.Content(role="user", parts=[types.Part(text=prompt.text)])
    with unobserved():
        request = LlmRequest(model=model.model, contents=[message], config=config)
        responses = [response async for response in model.generate_content_async(request)]
    if not responses:
        raise RequestFailed("malformed_reply")
    return reply_of(responses[-1].content, responses[-1].model_version, responses[-1].usage_metadata)
