"""Fit the model that tells claims from the rest of a conversation.

    python -m spikes.fit_sentence_kinds DATA

It learns from the model-written, model-labelled sentences in spikes/training/, and from
those of DATA's airline conversations that have a label there. Sentences from the sources
of DATA's `ragtruth` and `citecheck_zht` join them as facts, since support chat has few facts of other kinds.
Writes assurance/text/sentence_kinds.json, and the cross-validated error rates to evidence/.
"""

import argparse
import json
import random
import re
from collections import Counter
from hashlib import sha256
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from assurance.text.non_claims import NO_CLAIM_FROM
from assurance.text.normalize import fold
from assurance.text.sentence_kinds import BIAS, WEIGHTS_FILE, Kinds, features
from assurance.text.sentences import sentences

ROOT = Path(__file__).parent.parent
FACTS = {"ragtruth": 1200, "citecheck_zht": 700}
"""How many sentences each public set gives."""
PERSONAL = re.compile(r"(?i)\b(?:i|we|my|our|me|us|you|your|please)\b|[?？!！我你您{]")
LEAST_USES = 2
LEAST_WEIGHT = 35


def labelled() -> list[tuple[str, str]]:
    lines = (line for path in sorted(ROOT.glob("spikes/training/sentences.*.tsv")) for line in path.open())
    return [tuple(line.rstrip("\n").split("\t", 1)) for line in lines]


def airline_sentences(data: Path) -> list[tuple[str, str]]:
    """The labels name each sentence by its digest, since the conversations are not ours to keep."""
    lines = (ROOT / "spikes/training/airline_sentence_labels.tsv").read_text().splitlines()
    labels = {digest: label for label, digest in map(str.split, lines)}
    rows = (line for path in sorted(data.glob("airline.*.jsonl")) for line in path.read_bytes().splitlines())
    answers = (turn["answer"] for row in rows for turn in json.loads(row)["turns"])
    said = sorted(
        {answer[slice(*span)].replace("**", "") for answer in answers for span in sentences(answer)}
    )
    return [(label, one) for one in said if (label := labels.get(sha256(one.encode()).hexdigest()[:10]))]


def public_facts(data: Path) -> list[tuple[str, str]]:
    found = []
    for name, count in FACTS.items():
        rows = map(json.loads, (data / f"{name}.jsonl").read_bytes().splitlines())
        texts = {source["text"] for row in rows for source in row["sources"] if source["text"][:1] != "{"}
        said = {text[slice(*span)] for text in texts for span in sentences(text)}
        usable = sorted(one for one in said if 12 < len(one) < 200 and one[-1] in ".。")
        usable = [one for one in usable if not PERSONAL.search(one)]
        found += [("fact", one) for one in random.Random(0).sample(usable, count)]
    return found


def matrix(examples: list[set[str]], names: list[str]) -> csr_matrix:
    column = {name: at for at, name in enumerate(names)}
    cells = [
        (len(found) ** -0.5, row, column[name])
        for row, found in enumerate(examples)
        for name in sorted(found & column.keys())
    ]
    values, rows, columns = zip(*cells, strict=True)
    return csr_matrix((values, (rows, columns)), shape=(len(examples), len(names)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    own = [*labelled(), *airline_sentences(data)]
    labels, texts = zip(*own, *public_facts(data), strict=True)
    examples = [features(fold(text)) for text in texts]
    uses = Counter(name for found in examples for name in found)
    names = sorted(name for name, count in uses.items() if count >= LEAST_USES)
    x, y = matrix(examples, names), np.array([Kinds._fields.index(label) for label in labels])
    model = LogisticRegression(C=30, max_iter=1000)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    none = cross_val_predict(model, x, y, cv=folds, method="predict_proba")[: len(own), 0] >= NO_CLAIM_FROM
    report = {
        "sentences": len(own),
        "taken_for_no_claim": {
            kind: round(float(none[y[: len(own)] == at].mean()), 3) for at, kind in enumerate(Kinds._fields)
        },
    }
    model.fit(x, y)
    rows = zip([BIAS, *names], np.rint(np.vstack([model.intercept_, model.coef_.T]) * 100), strict=True)
    kept = {
        name: row.astype(int).tolist() for name, row in rows if not name or abs(row).max() >= LEAST_WEIGHT
    }
    WEIGHTS_FILE.write_text(json.dumps(kept, ensure_ascii=False, separators=(",", ":")) + "\n", "utf-8")
    (ROOT / "evidence" / "sentence_kinds.json").write_text(json.dumps(report, indent=1) + "\n")
    print(report, f"{len(kept)} features")


if __name__ == "__main__":
    main()
