from hypothesis import given
from hypothesis import strategies as st

from assurance import Finding
from assurance.model.results import Passage
from assurance.web.highlights import Highlights
from tests.support.items import FACT, item

SPANS = st.tuples(st.integers(-5, 45), st.integers(-5, 45))


@given(st.text(max_size=40), st.lists(st.tuples(SPANS, st.integers(-1, 1)), max_size=5))
def test_marks_cover_the_spans_and_change_no_text_wherever_a_check_points(text, places):
    findings = [
        Finding(code="X", message="", span=span, passages=(Passage(source=source, span=span),))
        for span, source in places
    ]
    exhibit = Highlights(item(content=text), findings)
    assert "".join(one.text for one in exhibit.answer) == text
    assert "".join(one.text for one in exhibit.source(0)) == FACT
    marked = [bool(one.weight) for one in exhibit.answer for _ in one.text]
    assert marked == [any(start <= at < end for (start, end), _ in places) for at in range(len(text))]
    assert len(exhibit.points) == len({span for span, _ in places})
