from itertools import pairwise

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from labkit.cve.cpe import Cpe
from labkit.cve.matching import CriteriaMatcher
from labkit.cve.model import Criterion
from labkit.cve.versions import get_sort_key, is_within_bounds

# Few values, so that a version often lands on an edge; 9, 10 and 100 are out of order as text.
releases = st.lists(st.sampled_from([0, 1, 2, 9, 10, 100]), min_size=1, max_size=4)
examples = settings(max_examples=300, deadline=None, database=None)


def format_version(release):
    return release and ".".join(map(str, release))


def pad_version(release):
    return [*release, 0, 0, 0][:4]


@seed(8)
@examples
@given(releases, st.none() | releases, st.none() | releases, st.booleans(), st.booleans())
def test_a_range_agrees_with_arithmetic(version, start, end, with_start, with_end):
    limits = {
        "start_including" if with_start else "start_excluding": format_version(start),
        "end_including" if with_end else "end_excluding": format_version(end),
    }
    version_number = pad_version(version)
    after_start = (
        not start or pad_version(start) < version_number or (with_start and pad_version(start) == version_number)
    )
    before_end = not end or version_number < pad_version(end) or (with_end and pad_version(end) == version_number)
    verdict = CriteriaMatcher(Cpe(version=format_version(version))).find_best_match(
        [Criterion("cpe:2.3:a:v:p", **limits)]
    )
    assert verdict == (() if after_start and before_end else None)


@seed(8)
@examples
@given(releases, st.integers(0, 2))
def test_an_edge_belongs_only_to_including_bounds(release, zeros):
    edge = format_version(release + [0] * zeros)
    verdicts = {sign: is_within_bounds(format_version(release), [(sign, edge)]) for sign in (">=", "<=", ">", "<")}
    assert verdicts == {">=": True, "<=": True, ">": False, "<": False}


@seed(8)
@examples
@given(*[st.from_regex(r"[0-9]{1,2}([.-]?([0-9]{1,2}|rc|beta|a)){0,3}", fullmatch=True)] * 2)
def test_adjacent_ranges_share_no_version_and_miss_none(version, edge):
    assert {is_within_bounds(version, [("<", edge)]), is_within_bounds(version, [(">=", edge)])} in (
        {True, False},
        {None},
    )


def test_order_of_suffixes():
    ordered = [
        "1.0alpha",
        "1.0-beta2",
        "1.0.0rc1",
        "1.0rc10",
        "1.0",
        "1.0a",
        "1.0b",
        "1.0.1",
        "v1.2",
        "1." + "9" * 5000,
    ]
    assert all(get_sort_key(lower) < get_sort_key(higher) for lower, higher in pairwise(ordered))


@pytest.mark.parametrize(
    ("version", "limits", "expected"),
    [
        ("10.5.8", [("<=", "2021-03-03")], None),
        ("10.5.8", [("<", "unspecified")], None),
        ("10.5.8", [(">=", "10.6"), ("<=", "2021-03-03")], False),
        ("2021-03-03", [("<=", "2021-03-03")], True),
        ("2021-03-04", [("<=", "2021-03-03")], False),
    ],
)
def test_dates_compare_only_with_dates(version, limits, expected):
    assert is_within_bounds(version, limits) is expected
