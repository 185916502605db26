import json
import sqlite3
from urllib.parse import unquote

import google.auth
import pytest
from google.oauth2.credentials import Credentials

from assurance.gcp import trace
from assurance.gcp.access import NoCredentialsError
from assurance.model.entries.base import Context
from assurance.telemetry import export
from tests.support.cli import assure, assure_json
from tests.support.collector import Collector
from tests.support.google import GoogleApi
from tests.support.items import CARD, WRONG, item
from tests.support.web import serving


@pytest.fixture
def decided(spans, assessor, monkeypatch):
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "bank-prod")
    plugin = Context(door='it\'s "ours"')
    return [assessor.assess(item("held", WRONG), context=plugin), assessor.assess(item("blocked", CARD))]


def test_why_and_the_console_link_to_the_trace(decided, assessor, monkeypatch):
    held = decided[0]
    link = f"https://console.cloud.google.com/traces/explorer;traceId={held.trace_id};duration=P30D?project=bank-prod"
    assert link in assure("why", "held").stdout
    assert assure_json("why", "held")[0]["trace_url"] == link
    with serving(assessor) as console:
        assert f'href="{link}"' in console.api.get(f"/items/{held.assessment_id}").text
    monkeypatch.setattr(trace, "KEPT_DAYS", 0)
    assert f"Trace {held.trace_id} (over 0 days old)" in assure("why", "held").stdout


@pytest.mark.parametrize(
    ("words", "which", "key"),
    [
        (["held"], 0, "assessment_id"),
        (["--policy-id", "fin-ai-005"], 1, "policy_id"),
        (["--plugin", 'it\'s "ours"'], 0, "plugin"),
    ],
)
def test_decisions_are_found_with_a_link_and_sql_for_the_spans_that_were_sent(
    decided, spans, words, which, key
):
    (found,) = assure_json("traces", *words)
    assert [one["trace_id"] for one in found["decisions"]] == [decided[which].trace_id]
    assert f'"key":"assurance.{key}"' in unquote(found["explorer"])
    assert "`bank-prod.us._Trace.Spans._AllSpans`" in found["sql"] and found["spans"] is None
    # SQLite reads the same JSON paths, so it can hold the filter against the real spans.
    path, literal = found["sql"].partition("AND JSON_VALUE(attributes, ")[2].partition("\n")[0].split(") = ")
    query, database = f"SELECT json_extract(?, {path}) = ?", sqlite3.connect(":memory:")
    matching = [
        f"{span.context.trace_id:032x}"
        for span in spans()
        if span.name.startswith("policy.")
        and database.execute(query, (json.dumps(dict(span.attributes)), json.loads(literal))).fetchone()[0]
    ]
    assert matching == [decided[which].trace_id]
    assert found["sql"] in assure("traces", *words).stdout


def test_the_query_runs_on_a_linked_dataset(decided, monkeypatch):
    table = {
        "jobComplete": True,
        "schema": {"fields": [{"name": "trace_id"}]},
        "rows": [{"f": [{"v": "ab"}]}],
    }
    with GoogleApi(lambda *_: (200, table)) as bigquery:
        monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", bigquery.url)
        (found,) = assure_json("traces", "held", "--dataset", "spans")
        assert found["spans"] == [{"trace_id": "ab"}]
        path, _, body = bigquery.requests[0]
        assert (path, json.loads(body)["query"]) == ("/bigquery/v2/projects/bank-prod/queries", found["sql"])
        assert "FROM `bank-prod.spans._AllSpans`" in found["sql"]
        bigquery.reply = lambda *_: (403, {})
        assert "roles/bigquery.jobUser" in assure("traces", "held", "--dataset", "spans", exit=2).stderr


def test_with_no_ledger_and_no_credentials_the_link_and_the_sql_still_come():
    result = assure("traces", "--policy-id", "FIN-AI-004", "--project", "p", "--dataset", "spans")
    assert "traces/explorer;query=" in result.stdout and "SELECT" in result.stdout
    assert "no Google credentials" in result.stderr


@pytest.mark.parametrize(
    "words", [[], ["--policy-id", "FIN-1"], ["x", "--project", "p`"], ["x", "--dataset", "d"]]
)
def test_a_wrong_question_is_refused(words):
    assure("traces", *words, exit=2)


def test_only_googles_endpoint_is_sent_credentials(monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "https://telemetry.googleapis.com")
    with pytest.raises(NoCredentialsError):
        export.Exports(["TRACES"])
    monkeypatch.setattr(google.auth, "default", lambda **_: (Credentials("no-ones"), "bank-prod"))
    for is_google in (False, True):
        with Collector() as collector:
            monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
            if is_google:
                monkeypatch.setattr(export, "GOOGLE", collector.url)
            exports = export.Exports(["TRACES", "METRICS"])
            exports.traces.get_tracer("test").start_span("one").end()
            exports.close()
        sent = collector.headers["Authorization"], collector.resources[0].get("gcp.project_id")
        assert sent == (("Bearer no-ones", "bank-prod") if is_google else (None, None))
