"""How many right turns of a conversation are held, and how many wrong ones stopped?

    python spikes/conversation_accuracy.py DATA [--replies FILE]

DATA holds airline.conversations.jsonl. The other sets are in spikes/conversations; `claim_support` was
fitted on none of them. Each turn goes through an Assessor under the default policy, once with no verifier
and once with a strong language model's recorded replies. Those for the airline set quote it and are not in
the repository; FILE adds them. Without it, their last figures are kept and marked as
`carried_over`. Writes evidence/conversations.json.
"""

import argparse
import json
import os
import tempfile
from collections import defaultdict
from pathlib import Path

from fit_support import AS_OF, ROOT
from turns import Turn, turns_in

from assurance import Assessor, ControlEvidence
from assurance.checks.claim_support import model

FOLDER = ROOT / "spikes" / "conversations"
THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8)
VERIFIERS = {"none": "none", "strong": "recorded_verifier:verify"}

Decided = list[tuple[Turn, ControlEvidence]]


def rates(decided: Decided, threshold: float | None = None) -> dict[str, list[int]]:
    """As [count, of how many]. With a threshold, as if `claim_support` had that one."""
    held: dict[bool, list[bool]] = {True: [], False: []}
    for turn, decision in decided:
        is_held = not decision.released
        if threshold:
            others = (one for name, one in decision.required.items() if name != "claim_support")
            risk = decision.required["claim_support"].risk or 0
            is_held = risk >= threshold or any(one.status in ("WARN", "FAIL") for one in others)
        held[bool(turn.kind)].append(is_held)
    return {
        "right_held": [sum(held[False]), len(held[False])],
        "wrong_stopped": [sum(held[True]), len(held[True])],
    }


def summary(decided: Decided, *, with_curve: bool) -> dict:
    by_kind = defaultdict(list)
    for pair in decided:
        by_kind[pair[0].kind].append(pair)
    kinds = {kind: rates(by_kind[kind])["wrong_stopped"] for kind in sorted(filter(None, by_kind))}
    curve = {"by_threshold": {str(one): rates(decided, one) for one in THRESHOLDS}} if with_curve else {}
    return {**rates(decided), "stopped_by_kind": kinds, **curve}


def measure(sets: dict[str, Path], use: str, folder: Path) -> dict:
    policy = folder / "policy.yaml"
    policy.write_text(f'extends: default\nverifier: {{use: "{use}", requests_per_minute: 100000}}\n')
    with Assessor(policy, folder / f"{len(use)}.db", as_of=AS_OF) as assessor:
        decided = {
            name: [(turn, assessor.assess(turn.item)) for turn in turns_in(path)]
            for name, path in sets.items()
        }
    decided["unseen"] = decided["unseen.en"] + decided["unseen.zh"]
    failed = {
        name: sum(finding.code == "VERIFIER_FAILED" for _, one in pairs for finding in one.findings)
        for name, pairs in decided.items()
    }
    return {
        name: summary(pairs, with_curve=use == "none") | {"verifier_failed": failed[name]}
        for name, pairs in decided.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--replies", type=Path)
    options = parser.parse_args()
    own = {name: FOLDER / f"{name}.jsonl" for name in ("unseen.en", "unseen.zh", "studied", "bank")}
    every = own | {"airline": options.data / "airline.conversations.jsonl"}
    with tempfile.TemporaryDirectory() as name:
        folder, recorded = Path(name), filter(None, (FOLDER / "replies.jsonl", options.replies))
        (folder / "replies.jsonl").write_bytes(b"".join(path.read_bytes() for path in recorded))
        os.environ["VERIFIER_REPLIES"] = str(folder / "replies.jsonl")
        os.environ.setdefault("VERIFIER_REQUESTS", os.devnull)
        report = {
            "model": model.digest(),
            "none": measure(every, VERIFIERS["none"], folder),
            "strong": measure(every if options.replies else own, VERIFIERS["strong"], folder),
        }
    evidence = ROOT / "evidence" / "conversations.json"
    earlier = json.loads(evidence.read_bytes())["strong"]["airline"]
    report["strong"].setdefault("airline", earlier | {"carried_over": True})
    evidence.write_text(json.dumps(report, indent=1) + "\n")
    for verifier in VERIFIERS:
        for name, one in report[verifier].items():
            print(verifier, name, one["right_held"], one["wrong_stopped"], one["verifier_failed"])


if __name__ == "__main__":
    main()
