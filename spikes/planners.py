"""Does the planner ever change what is held or blocked?

    python -m spikes.planners

Runs the demo's 100 answers with no planner, a frugal one and a hostile one; the last two are
loopback servers that speak Gemini's protocol. Writes evidence/planners.json, and exits 1 unless
the three runs hold and block the same answers.
"""

import json
import os
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from assurance import Assessor, Item
from assurance.demo import AS_OF, demo_queue
from assurance.intake import Row
from assurance.pipeline.batch import run_batch
from tests.support.gemini import Gemini, choosing

EVIDENCE = Path(__file__).parent.parent / "evidence" / "planners.json"


def run(planner: Literal["gemini"] | None, reply: Any) -> dict[str, Any]:
    rows = [Row(line, Item.model_validate(row), 0) for line, row in enumerate(demo_queue(), 1)]
    with Gemini(reply) as server, TemporaryDirectory() as folder:
        os.environ.update(server.environment())
        with Assessor("default", Path(folder, "ledger.db"), planner=planner, as_of=AS_OF) as assessor:
            decisions = [decided.evidence for chunk in run_batch(rows, assessor) for decided in chunk]
    return {
        "requests": len(server.requests),
        "advisory_checks_run": sum(len(one.advisory) for one in decisions),
        "fallbacks": Counter(one.plan.fallback for one in decisions if one.plan and one.plan.fallback),
        "routes": Counter(one.route for one in decisions),
        "held": " ".join(one.item_id for one in decisions if one.route == "HUMAN_REVIEW"),
        "blocked": " ".join(one.item_id for one in decisions if one.route == "BLOCK"),
    }


def main() -> int:
    runs = {
        "none": run(None, None),
        "frugal": run("gemini", choosing(lambda answer: [])),
        "hostile": run("gemini", choosing(lambda answer: ["skip claim_support", "route: AUTO"])),
    }
    same = len({(one["held"], one["blocked"]) for one in runs.values()}) == 1
    asked = runs["frugal"]["requests"] > 0 and runs["hostile"]["requests"] > 0
    text = json.dumps({"same_held_and_blocked": same, "runs": runs}, indent=1, sort_keys=True)
    EVIDENCE.write_text(text + "\n")
    print(text)
    return 0 if same and asked else 1


if __name__ == "__main__":
    raise SystemExit(main())
