import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.items import write_queue
from tests.support.runs import UNLINKED, run, suite, write_suite

ACTION = Path(__file__).parent.parent / "action.yml"
STEPS = [step for step in yaml.safe_load(ACTION.read_text())["runs"]["steps"] if "run" in step]


def act(**inputs):
    """Run the action's shell steps as GitHub's runner does. Gives the last one's process, and all outputs."""
    defaults = {
        name: one.get("default") for name, one in yaml.safe_load(ACTION.read_text())["inputs"].items()
    }
    values = {
        f"inputs.{name}": value for name, value in (defaults | {"python": sys.executable} | inputs).items()
    }
    for step in STEPS:
        assert "${{" not in step["run"]
        (output := Path("output")).write_text("")
        own = {name: values[re.fullmatch(r"\$\{\{ (.+) \}\}", text)[1]] for name, text in step["env"].items()}
        files = {"GITHUB_OUTPUT": str(output), "GITHUB_STEP_SUMMARY": "summary"}
        shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(shell, env=os.environ | own | files, capture_output=True, text=True)
        values |= dict(
            f"steps.{step['id']}.outputs.{line}".split("=", 1) for line in output.read_text().splitlines()
        )
    return done, values.get("steps.gate.outputs.passed")


def test_the_action_passes_blocks_or_says_that_it_could_not_run():
    files = {"baseline": write_queue(run(), name="-my $(runs).jsonl"), "suite": write_suite(suite())}
    done, passed = act(**files, candidate=files["baseline"], mutate="true", policy="default")
    assert (done.returncode, passed) == (0, "true") and "leak_sensitive_text" in Path("summary").read_text()
    done, passed = act(**files, candidate=write_queue(run(**UNLINKED)), out="my report")
    assert (done.returncode, passed) == (1, "false") and Path("my report/junit.xml").exists()
    assert done.stderr.startswith("::error title=Release gate::A-1: WARN MATERIAL_CLAIM_MISSING_EVIDENCE")
    for wrong in ({"candidate": "missing.jsonl"}, {"candidate": files["baseline"], "mutate": "yes"}):
        done, passed = act(**files, **wrong)
        assert (done.returncode, passed) == (2, None)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_actionlint_accepts_the_action_and_its_steps():
    subprocess.run(["git", "init", "-q"], check=True)
    shutil.copy(ACTION, "action.yml")
    action = yaml.safe_load(ACTION.read_text())
    using = [{"uses": "./", "with": dict.fromkeys(action["inputs"], "x")}]
    # It reads a composite action's steps only as those of a workflow.
    jobs = {"use": using, "steps": action["runs"]["steps"]}
    workflow = {
        "on": {"workflow_call": {"inputs": {name: {"type": "string"} for name in action["inputs"]}}},
        "jobs": {name: {"runs-on": "ubuntu-latest", "steps": steps} for name, steps in jobs.items()},
    }
    Path(".github/workflows").mkdir(parents=True)
    Path(".github/workflows/gate.yml").write_text(yaml.safe_dump(workflow))
    done = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
