from datetime import date
from importlib.util import find_spec

import pytest
from pydantic import ValidationError

from assurance.checks import entailment
from assurance.checks.base import CheckContext
from assurance.errors import PolicyError
from assurance.model.item import Item

needs_extra = pytest.mark.skipif(not find_spec("transformers"), reason="needs the `entailment` extra")
SOURCE = "The bank opened in 1990. Profit rose because loan demand was strong. Branches close on Sundays."


def run(content, source=SOURCE, **settings):
    item = Item(id="a", content=content, sources=[{"text": source}])
    return entailment.check(
        CheckContext(item, date(2027, 1, 1)), entailment.Settings(role="unused", **settings)
    )


@pytest.mark.parametrize(
    "section", [{"role": "advisory"}, {}, {"role": "unused", "required_for": {"classes": ["INTERNAL"]}}]
)
def test_turning_it_on_without_the_extra_names_the_remedy(section, monkeypatch):
    monkeypatch.setattr(entailment, "find_spec", lambda name: None)
    with pytest.raises(ValidationError, match=r"pip install '\.\[entailment\]'"):
        entailment.Settings(**section)
    assert entailment.Settings(role="unused").role == "unused"


def test_what_the_model_cannot_read_is_not_passed():
    assert run("Profit rose.", source="").status == "NOT_CHECKED"
    assert run("Profit rose. " * (entailment.MAX_STATEMENTS + 1)).status == "NOT_CHECKED"
    assert run("Hello!").status == "NOT_APPLICABLE"


@needs_extra
def test_a_paraphrase_passes_and_a_change_of_meaning_does_not():
    faithful = run("Strong demand for loans lifted profit.")
    changed = run("The bank opened in 1990. Profit rose although loan demand was weak.")
    assert (faithful.status, changed.status) == ("PASS", "WARN")
    assert faithful.risk < 0.5 < changed.risk
    (finding,) = changed.findings
    assert (finding.code, finding.span[0]) == ("CONTRADICTED", 25)
    assert SOURCE[slice(*finding.passages[0].span)].startswith("Profit rose")


@needs_extra
def test_an_invented_sentence_is_found():
    result = run("Members also receive complimentary airport lounge access and worldwide travel insurance.")
    assert [finding.code for finding in result.findings] == ["NOT_ENTAILED"]


@needs_extra
def test_it_reads_a_tool_result():
    source = '{"transferStatus": "completed", "amount": 40}'
    assert run("The transfer was completed.", source).status == "PASS"
    assert run("The transfer has failed.", source).status == "WARN"


@needs_extra
def test_the_order_of_labels_is_the_models_own(tmp_path):
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    name = entailment.Settings().model
    swapped = {0: "ENTAILMENT", 1: "CONTRADICTION", 2: "NEUTRAL"}
    AutoModelForSequenceClassification.from_pretrained(name, id2label=swapped).save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(name).save_pretrained(tmp_path)
    assert run("The bank opened in 1990.", model=str(tmp_path)).findings[0].code == "CONTRADICTED"
    published, changed = (
        entailment.version(entailment.Settings(model=model)) for model in (name, str(tmp_path))
    )
    assert published.startswith(f"{name}@")
    assert published.rpartition("@")[2] != changed.rpartition("@")[2]


@needs_extra
def test_a_model_that_cannot_be_loaded_is_a_policy_error(tmp_path):
    with pytest.raises(PolicyError, match="cannot load the model"):
        entailment.version(entailment.Settings(model=str(tmp_path)))
