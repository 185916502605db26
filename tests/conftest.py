import os

import pytest
from hypothesis import HealthCheck, settings
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from assurance import Assessor
from tests.support.gemini import Gemini
from tests.support.items import TODAY

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the developer's ledger, policy, collector or credentials, or writes in the checkout."""
    for name in list(os.environ):
        if name.startswith(("ASSURANCE_", "OTEL_", "GOOGLE_", "GEMINI_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def assessor():
    """On the default policy and the default ledger of the test's own folder."""
    with Assessor(as_of=TODAY) as assessor:
        yield assessor


@pytest.fixture
def gemini(monkeypatch):
    with Gemini() as server:
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture(scope="session")
def _exporter():
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    return exporter


@pytest.fixture
def spans(_exporter):
    """Call it for the spans that the host's tracer provider has got during this test."""
    _exporter.clear()
    return _exporter.get_finished_spans
