import pytest

from tests.support.items import FACT, item


@pytest.mark.parametrize(
    ("content", "status"),
    [
        ("", "FAIL"),
        (" \n\u200b\u3000", "FAIL"),
        (f"[UNVERIFIED] {FACT}", "FAIL"),
        (f"[DRAFT] {FACT} ［unverified］", "FAIL"),
        (f"[Draft] {FACT}", "WARN"),
        ("A bank draft is unverified until it clears.", "PASS"),
    ],
)
def test_empty_and_marked_answers(assessor, content, status):
    assert assessor.assess(item(content=content)).checks["content_integrity"] == status
