"""A verifier that gives the replies which a language model gave before, and notes what is still unasked.

Name it in a policy as `recorded_verifier:verify`. VERIFIER_REPLIES names a JSONL file of
{"key", "claims", "reply"}, where `claims` are the digests of the claims that were asked. A request without
a reply fails, and is added to the file that VERIFIER_REQUESTS names, as {"key", "claims", "prompt"}.
"""

import json
import os
from functools import cache
from hashlib import sha256
from pathlib import Path

from assurance import Judgement, VerificationRequest
from assurance.verifier import parse_reply, prompt_text


def digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:12]


@cache
def _replies() -> dict[str, dict]:
    rows = map(json.loads, Path(os.environ["VERIFIER_REPLIES"]).read_bytes().splitlines())
    return {row["key"]: row for row in rows}


def verify(request: VerificationRequest) -> list[Judgement]:
    key = digest(f"{request.question} {request.answer} {len(request.evidence)}")
    claims = list(map(digest, request.claims))
    recorded = _replies().get(key)
    if not recorded or recorded["claims"] != claims:
        with Path(os.environ["VERIFIER_REQUESTS"]).open("a") as unasked:
            unasked.write(json.dumps({"key": key, "claims": claims, "prompt": prompt_text(request)}) + "\n")
        raise LookupError(key)
    return parse_reply(request, json.dumps(recorded["reply"]))
