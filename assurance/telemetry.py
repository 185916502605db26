"""Spans. They carry ids, statuses and scores, and never any text of an item or of an exception."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from openinference.semconv.trace import OpenInferenceSpanKindValues as Kind
from openinference.semconv.trace import SpanAttributes
from opentelemetry import trace
from opentelemetry.trace import Span

from assurance.entries.assessment import ControlEvidence
from assurance.entries.base import Context
from assurance.errors import InputError
from assurance.rulings import Ruling
from assurance.version import __version__

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider

Attributes = Mapping[str, str | bool | int | float | tuple[str, ...] | None]

# A batch makes a dozen spans an item, and the SDK's queue of 2,048 would drop most of them.
_QUEUED_SPANS = 100_000


class Telemetry:
    """Uses the host's tracer provider; where there is none, exports by OTLP if the OTEL variables ask."""

    def __init__(self) -> None:
        self._host = trace.get_tracer("assurance", __version__)
        self._provider = _otlp_provider() if _no_host_provider() and _otlp_is_asked_for() else None
        self._own = self._provider.get_tracer("assurance", __version__) if self._provider else None

    def close(self) -> None:
        if self._provider:
            self._provider.shutdown()

    def _start(
        self, name: str, kind: Kind, parent: Span | None, start: int | None, attributes: Attributes
    ) -> Span:
        tracer = self._own if self._own and _no_host_provider() else self._host
        named = {f"assurance.{key}": value for key, value in attributes.items() if value is not None}
        return tracer.start_span(
            name,
            context=trace.set_span_in_context(parent) if parent else None,
            attributes={SpanAttributes.OPENINFERENCE_SPAN_KIND: kind.value, **named},
            start_time=start,
        )

    def begin(self, start: int | None) -> Span:
        """The root of one assessment. It opens before the commit, since the entry holds its trace id."""
        if self._own is None and _no_host_provider():
            return trace.INVALID_SPAN
        return self._start("release_assessment", Kind.CHAIN, None, start, {})

    def finish(self, root: Span, evidence: ControlEvidence, times: Mapping[str, tuple[int, int]]) -> None:
        """Add a span for each step that `times` shows to have run, then the ruling's, and end the root."""
        if root.is_recording():
            results = evidence.required | evidence.advisory
            for name, (start, end) in times.items():
                if result := results.get(name):
                    outcome: Attributes = {
                        "evaluation": name,
                        "status": result.status.value,
                        "score": result.score,
                    }
                    self._start(f"eval.{name}", Kind.EVALUATOR, root, start, outcome).end(end)
            if times and (plan := evidence.plan):
                chosen: Attributes = {
                    "selected_evaluators": plan.selected,
                    "planner_fallback": plan.fallback is not None,
                    "planner_failure": plan.fallback,
                }
                began, ended = times.get("planner.plan", (None, None))
                self._start("planner.plan", Kind.CHAIN, root, began, chosen).end(ended)
            self.guardrail(evidence.subject, evidence, evidence.context, parent=root)
            root.set_attributes(
                {
                    "assurance.assessment_id": evidence.assessment_id,
                    "assurance.route": evidence.route.value,
                    "assurance.ledger_index": evidence.index or 0,
                    "assurance.mode": evidence.mode,
                }
            )
        root.end()

    def abandon(self, root: Span, error: BaseException) -> None:
        root.set_status(trace.StatusCode.ERROR, type(error).__name__)
        root.end()

    def guardrail(self, name: str, ruled: Ruling, context: Context, *, parent: Span | None = None) -> None:
        """The span `policy.<name>`; the name `override` marks a rejected attempt to release an R4."""
        attributes: Attributes = {
            "policy_id": ruled.policy_id,
            "risk_tier": ruled.tier.value,
            "decision": "OVERRIDE_REJECTED" if name == "override" else ruled.route.value,
            "decided_by": ruled.decided_by.value,
            "override_rejected": name == "override",
            "plugin": context.door,
            "plugin_index": -1 if context.plugin_index is None else context.plugin_index,
        }
        self._start(f"policy.{name}", Kind.GUARDRAIL, parent, None, attributes).end()


def trace_id(span: Span) -> str | None:
    context = span.get_span_context()
    return trace.format_trace_id(context.trace_id) if context.is_valid else None


def _no_host_provider() -> bool:
    return isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)


def _otlp_setting(name: str) -> str | None:
    return os.environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}")


def _otlp_is_asked_for() -> bool:
    exporters = os.environ.get("OTEL_TRACES_EXPORTER")
    return "otlp" in exporters if exporters else bool(_otlp_setting("ENDPOINT"))


def _otlp_provider() -> "TracerProvider":
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    if _otlp_setting("PROTOCOL") == "grpc":
        raise InputError(
            "spans are exported over HTTP; set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf and the "
            "collector's HTTP port, or install your own tracer provider"
        )
    named = "OTEL_SERVICE_NAME" in os.environ or "service.name" in os.environ.get(
        "OTEL_RESOURCE_ATTRIBUTES", ""
    )
    provider = TracerProvider(resource=Resource.create({} if named else {"service.name": "adk-assurance"}))
    queued = None if "OTEL_BSP_MAX_QUEUE_SIZE" in os.environ else _QUEUED_SPANS
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(), max_queue_size=queued))
    return provider
