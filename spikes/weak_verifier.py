"""What happens when a small, weak language model is the verifier?

    python spikes/weak_verifier.py [TURNS]

It needs the extra `nli`, for PyTorch. TURNS right and TURNS wrong turns of the bank set go through an
Assessor, once with no verifier and once with this module as `verifier.use`. The model gets the product's own
prompt, and the start of the JSON reply is written for it. Writes evidence/weak_verifier.json.
"""

import json
import random
import sys
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path

from turns import turns_in

from assurance import Assessor, Judgement, VerificationRequest
from assurance.verifier import parse_reply, prompt_text

ROOT = Path(__file__).parent.parent
MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
OPENING = '{"judgements":[{"claim":1,"quotes":["'
TOKENS_A_CLAIM = 70


@cache
def _loaded() -> tuple:
    from transformers import AutoModelForCausalLM, AutoTokenizer

    return AutoTokenizer.from_pretrained(MODEL), AutoModelForCausalLM.from_pretrained(MODEL, dtype="bfloat16")


def verify(request: VerificationRequest) -> list[Judgement]:
    tokenizer, network = _loaded()
    chat = [{"role": "user", "content": prompt_text(request)}]
    text = tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False) + OPENING
    given = tokenizer(text, return_tensors="pt")
    made = network.generate(**given, do_sample=False, max_new_tokens=TOKENS_A_CLAIM * len(request.claims))
    reply = tokenizer.decode(made[0, given["input_ids"].shape[1] :], skip_special_tokens=True)
    return parse_reply(request, OPENING + reply)


def main() -> None:
    size = int(sys.argv[1]) if sys.argv[1:] else 12
    every = list(turns_in(ROOT / "spikes" / "conversations" / "bank.jsonl"))
    chance = random.Random(0)
    samples = {
        "right": chance.sample([turn for turn in every if not turn.kind], size),
        "wrong": chance.sample([turn for turn in every if turn.kind], size),
    }
    report: dict = {"model": MODEL}
    for name, use in (("none", "none"), ("weak", "weak_verifier:verify")):
        with tempfile.TemporaryDirectory() as folder:
            policy = Path(folder, "policy.yaml")
            policy.write_text(f'extends: default\nverifier: {{use: "{use}", timeout_seconds: 600}}\n')
            with Assessor(policy, Path(folder, "ledger.db")) as assessor:
                for kind, turns in samples.items():
                    held = [one for turn in turns if not (one := assessor.assess(turn.item)).released]
                    said = ({(f.code, f.message) for f in one.findings} for one in held)
                    causes = Counter(text for one in said for code, text in one if "VERIFIER" in code)
                    report[f"{name}/{kind}"] = {"held": len(held), "of": size, "by_the_verifier": causes}
    (ROOT / "evidence" / "weak_verifier.json").write_text(json.dumps(report, indent=1) + "\n")
    print(json.dumps(report))


if __name__ == "__main__":
    main()
