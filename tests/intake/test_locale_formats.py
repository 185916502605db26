import pytest

from assurance.errors import InputError
from assurance.intake import read_queue
from tests.support.files import Pipe, items, rows, table


def dated(*dates):
    return table(["answer", "context", "fetched_at"], *(["A", "C", day] for day in dates))


def days(*dates, **options):
    return [str(item.sources[0].fetched_at) for item in items(dated(*dates), **options)]


def figures(*values, delimiter=",", **options):
    data = table(["answer", "value", "source_value"], *(["A", one, 1] for one in values), delimiter=delimiter)
    return [item.numeric_claims[0].value for item in items(data, **options)]


@pytest.mark.parametrize(
    "spelling",
    [
        *(
            "2026-12-01",
            "2026/12/1",
            "2026.12.01",
            "20261201",
            "2026-12-01T23:30:00-05:00",
            "２０２６－１２－０１",
        ),
        *(
            "2026-12-01 09:30:00 UTC",
            "2026/12/1 下午 03:30:00",
            "1 Dec 2026",
            "01-Dec-26",
            "December 1st, 2026",
        ),
        *("Tue, 01 Dec 2026 09:30:00 GMT", "Dec. 1, 2026 at 9:30 AM", "2026年12月1日", "民國115年12月1日"),
        *("115/12/01", "46357", "46357.75", "1796083200", "1796083200000"),
    ],
)
def test_a_date_with_one_meaning(spelling):
    assert days(spelling) == ["2026-12-01"]


@pytest.mark.parametrize(
    "spelling", ["2026", "Dec 2026", "1 Dec", "31/02/2026", "2026-31-01", "soon", "12", "1/2/115"]
)
def test_what_is_no_whole_date_makes_its_row_unreadable(spelling):
    assert "fetched_at: not a date" in rows(dated(spelling))[0].problem


def test_a_later_date_settles_the_order_of_the_whole_column():
    assert days("01/12/2026", "05/05/2026", "31/12/2026")[0] == "2026-12-01"
    assert days("01/12/2026", "12/31/2026 9:30 PM")[0] == "2026-01-12"
    assert days("1.12.26", "31.1.26")[0] == "2026-12-01"
    piped = read_queue(Pipe(dated("01/12/2026", "31/12/2026", "02/12/2026")))
    assert [row.item.sources[0].fetched_at.day for row in piped] == [1, 31, 2]


@pytest.mark.parametrize(
    ("dates", "cause"),
    [
        (
            ["2026-12-31", "01/12/2026"],
            "line 3, in `fetched_at`, the date 01/12/2026, .* --date-order DMY or MDY",
        ),
        (["31/12/2026", "01/12/2026", "12/31/2026"], "the file mixes both"),
        (["26/12/01"], "DMY or YMD"),
    ],
)
def test_a_date_with_two_meanings_is_named(dates, cause):
    with pytest.raises(InputError, match=cause):
        days(*dates)


def test_a_stated_order_holds_for_every_row():
    assert days("01/12/2026", "2026-12-01", date_order="MDY") == ["2026-01-12", "2026-12-01"]
    assert "does not fit --date-order MDY" in rows(dated("31/12/2026"), date_order="MDY")[0].problem


@pytest.mark.parametrize(
    "spelling",
    [
        "1234.5",
        "1234,5",
        "1,234.5",
        "1.234,5",
        "1\xa0234,5",
        "1'234.5",
        "１２３４．５",
        "$1,234.50",
        "1.2345E3",
    ],
)
def test_a_number_with_one_meaning(spelling):
    assert figures(spelling) == [1234.5]


def test_a_number_with_two_meanings_is_settled_or_named():
    assert figures("1,234", "2,5") == figures("1.234", "2.5") == [1.234, 2.5]
    assert figures("1.234", "2,5") == figures("1,234", "2.5") == [1234, 2.5]
    assert figures("1.234") == figures("1,234", decimal="comma") == [1.234]
    for spelling, delimiter in (("1,234", ","), ("1.234", ";")):
        with pytest.raises(InputError, match="--decimal point or comma"):
            figures(spelling, delimiter=delimiter)
