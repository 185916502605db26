import asyncio
from pathlib import Path

import pytest

from tests.support.cli import ASSURE, assure
from tests.support.items import CARD, FACT, WRONG, item

mcp = pytest.importorskip("mcp")


def test_a_real_client_assesses_and_asks_and_cannot_approve_or_read_held_text(assessor):
    assessor.assess(item("theirs", WRONG))
    assessor.assess(item("hers", WRONG))
    source = {"id": "rates", "text": FACT}
    words = [*ASSURE[1:], "mcp", "--data-class", "INTERNAL"]
    server = mcp.StdioServerParameters(command=ASSURE[0], args=words, cwd=Path.cwd())

    async def session():
        async with mcp.Client(server) as client:

            async def call(name, **arguments):
                result = await client.call_tool(name, arguments)
                assert not any(
                    text in result.model_dump_json() for text in ("3.25", "2.35", "4111", "promotion")
                )
                return {"error": result.content[0].text} if result.is_error else result.structured_content

            assert {tool.name for tool in (await client.list_tools()).tools} == {"assess", "why", "coverage"}
            good = await call(
                "assess", content=FACT, sources=[source | {"data_class": "PUBLIC"}], data_class="PUBLIC"
            )
            assert (good["released"], good["data_class"], good["evidence_origin"]) == (
                True,
                "INTERNAL",
                "declared",
            )
            assert (await call("assess", content=CARD))["route"] == "BLOCK"
            partial = await call("assess", content=FACT, sources=[source], expected_sources=["rates", "fees"])
            assert (partial["status"], partial["checks"]["source_coverage"]) == ("PENDING", "WARN")

            misspelt = await call("assess", content=FACT, sources=[source], expected_source=["fees"])
            assert "did you mean `expected_sources`" in misspelt["error"]
            for stricter in (
                {"data_class": "sensitive"},
                {"sources": [source | {"data_class": "SENSITIVE"}]},
            ):
                own = await call("assess", **{"id": "mine", "content": FACT, "sources": [source]} | stricter)
                assert (own["route"], own["data_class"]) == ("BLOCK", "SENSITIVE")
            assert (await call("why", id="mine"))["assessment_id"] == own["assessment_id"]
            await call("assess", id="hers", content=FACT, sources=[source])
            assert assure("why", "hers", "--json").output.count("HUMAN_REVIEW")

            assert (await call("why", id="theirs"))["status"] == "PENDING"
            assert "error" in await call("approve", id="theirs")
            assure("review", "approve", "theirs", "--reviewer", "Ann", "--reason", "A promotion.")
            assert (await call("why", id="theirs"))["status"] == "APPROVED"
            assert (await call("why", id="theirs"))["may_send"]
            assure("stop")
            assert not (await call("why", id="theirs"))["may_send"]
            assure("resume")
            # The caller still has its own wording, which the reviewer replaced.
            held = await call("assess", id="slip", content=WRONG, sources=[source])
            assure(
                "review", "edit", held["id"], "--reviewer", "Ann", "--reason", "A slip.", "--content", FACT
            )
            edited = await call("why", id="slip")
            assert (edited["released"], edited["may_send"]) == (False, False)
            assert "no assessment" in (await call("why", id="absent"))["error"]

            gaps = {"unauthorized": ["terms"]}
            found = await call(
                "coverage", expected_sources=["rates", "fees", "terms"], sources=[source], source_gaps=gaps
            )
            assert (found["complete"], found["missing"], found["unauthorized"]) == (
                False,
                ["fees"],
                ["terms"],
            )
            assert (
                "YYYY-MM-DD"
                in (await call("assess", content=FACT, sources=[source | {"fetched_at": "May"}]))["error"]
            )

    asyncio.run(session())


def test_it_does_not_start_without_a_class():
    assert "--data-class" in assure("mcp", exit=2).output
