"""Dates in questions and in flags."""

from datetime import date

import pytest

from kenning.text.dates import Period, periods_in, read_moment


def test_a_leap_day_without_a_year_is_that_of_the_last_leap_year():
    today, leap_day = date(2026, 6, 1), date(2024, 2, 29)
    assert periods_in("what broke on 29 February?", today) == [Period(leap_day, leap_day)]
    assert periods_in("what broke on 31 February?", today) == []


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("2023-11-14", "2023-11-14T23:59:59.999Z"),
        (" 2023-11-14 ", "2023-11-14T23:59:59.999Z"),
        ("20231114", "2023-11-14T23:59:59.999Z"),
        ("2023-11-14T22:13", "2023-11-14T22:13:00.000Z"),
        ("1700000000", "2023-11-14T22:13:20.000Z"),
    ],
)
def test_only_a_date_alone_stands_for_its_days_end(text, moment):
    assert read_moment(text, "--as-of", is_end=True) == moment
