"""Is the gate at least 20 times faster a case than agent-assure 0.7.0, at 10 cases and at 1,000?

    python -m spikes.gate_speed PEER_PYTHON

PEER_PYTHON is the interpreter of an environment with `agent-assure==0.7.0`. Each tool gets its own demo's
ten cases, one of which loses an evidence link, and then a hundred copies of them. The time is CPU time in a
warm process, from the two files of runs to the comparison. Ours includes reading the suite and making the
packet, and no answer recurs in its copies. As in both demos, no answer differs between the two sides; ours
is also timed with every answer reworded. Each demo is timed as a whole command too.
Writes evidence/gate_speed.json, and exits 1 if a ratio is under 20.
"""

import json
import platform
import re
import resource
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any

import yaml

EVIDENCE = Path(__file__).parent.parent / "evidence" / "gate_speed.json"
GOAL = 20
ROUNDS = {10: 7, 1000: 1}


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = process_time()
    result = work()
    return process_time() - start, result


def ours(cases: int, salt: int, folder: Path, *, reworded: bool = False) -> float:
    from assurance.demo import AS_OF
    from assurance.demo.gate import demo_runs, demo_suite
    from assurance.gate import run_gate

    def varied(run: dict[str, Any], copy: int, candidate: bool) -> str:
        if reworded and candidate:
            run = run | {"content": f"{run['content']} Thank you."}
        texts = json.dumps({key: run[key] for key in ("content", "sources", "claims")})
        more = salt * 1000 + copy + 3000
        texts = re.sub(r"(?<=[a-z] )(\$?)\d+(?:,\d+)?", lambda figure: f"{figure[1]}{more:,}", texts)
        return json.dumps(run | json.loads(texts) | {"id": f"{run['id']}-{copy}"}) + "\n"

    copies, suite = range(cases // 10), demo_suite()
    paths = [folder / name for name in ("baseline.jsonl", "candidate.jsonl", "suite.yaml")]
    for path, candidate in zip(paths, (False, True), strict=False):
        path.write_text(
            "".join(varied(run, n, candidate) for n in copies for run in demo_runs(candidate=candidate))
        )
    suite["cases"] = [one | {"case_id": f"{one['case_id']}-{n}"} for n in copies for one in suite["cases"]]
    paths[2].write_text(yaml.safe_dump(json.loads(json.dumps(suite))))
    seconds, packet = timed(lambda: run_gate(*paths, policy="default", as_of=AS_OF).packet)
    assert (
        sum(not case["passed"] for case in packet["cases"]) == packet["counts"]["new_failure"] == cases // 10
    )
    return seconds


def peer(cases: int, salt: int, folder: Path) -> float:
    import agent_assure
    from agent_assure.authoring.compiler import compile_suite
    from agent_assure.compare.runsets import compare_runsets
    from agent_assure.evaluation.evaluator import load_runset
    from agent_assure.runner.fixture_runner import load_variant_config, run_suite, write_runset

    example = Path(agent_assure.__file__).parent / "examples" / "prior_auth_synthetic"
    keys = yaml.safe_load((example / "suite.yaml").read_text())
    keys["cases"] = [
        one | {"case_id": f"c{n}-{one['case_id']}"} for n in range(cases // 10) for one in keys["cases"]
    ]
    (path := folder / "suite.yaml").write_text(yaml.safe_dump(json.loads(json.dumps(keys))))
    suite, paths = compile_suite(path), []
    for name in ("baseline", "candidate_evidence_normalization"):
        variant = load_variant_config(example / "variants" / f"{name}.yaml")
        paths.append(folder / f"{name}.json")
        made = run_suite(suite, variant, example, hmac_key=bytes(range(32)))
        # Among a thousand of its own random run ids, it takes some for sensitive data and refuses them.
        runs = tuple(run.model_copy(update={"run_id": f"run-{n}"}) for n, run in enumerate(made.runs))
        write_runset(made.model_copy(update={"runs": runs}), paths[-1])
    seconds, report = timed(lambda: compare_runsets(suite, *map(load_runset, paths)))
    assert report.comparison_summary.classification == "new_failure"
    return seconds


def ms_a_case(tool: Callable[[int, int, Path], float]) -> dict[str, float]:
    with TemporaryDirectory() as name:
        folder = Path(name).resolve()
        tool(10, 0, folder)
        return {
            str(cases): round(median(tool(cases, cases + n, folder) for n in range(rounds)) / cases * 1000, 3)
            for cases, rounds in ROUNDS.items()
        }


def command_seconds(*command: str) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    with TemporaryDirectory() as folder:
        start = used()
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return round(used() - start, 2)


def main(peer_python: str) -> int:
    theirs = json.loads(subprocess.check_output([peer_python, "-I", __file__, "--as-peer"]))
    own = ms_a_case(ours)
    ratios = {cases: round(theirs[cases] / own[cases], 1) for cases in own}
    result = {
        "machine": f"{platform.machine()}, Python {platform.python_version()}",
        "cpu_ms_a_case": {"adk-assurance": own, "agent-assure 0.7.0": theirs},
        "times_faster": ratios,
        "cpu_ms_a_case_with_every_answer_reworded": ms_a_case(partial(ours, reworded=True)),
        "demo_cpu_seconds": {
            "adk-assurance": command_seconds(sys.executable, "-m", "assurance", "demo", "gate"),
            "agent-assure 0.7.0": command_seconds(
                str(Path(peer_python).with_name("agent-assure")), "demo", "flagship"
            ),
        },
    }
    EVIDENCE.write_text(json.dumps(result, indent=1) + "\n")
    print(json.dumps(result, indent=1))
    return 0 if min(ratios.values()) >= GOAL else 1


if __name__ == "__main__":
    if sys.argv[1:] == ["--as-peer"]:
        print(json.dumps(ms_a_case(peer)))
    else:
        sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
