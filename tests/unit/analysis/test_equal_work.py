"""The check that a variant did the same work per event as the baseline."""

import random

import pytest

from labkit.analysis.equal_work import describe_unequal_work
from labkit.analysis.samples import SampleTable
from labkit.results.model import Cell
from tests.support.synthetic import build_block_record, build_raw_samples

CELL = Cell("cell1", 0, "sql", 1, None, {}, "tx/s")


def build_sample_table(rng, work_ratio, noise, block_count=4):
    sample_table = SampleTable("baseline")
    for _ in range(block_count):
        samples_by_variant = {}
        for name, event_count, rows_per_event in (("baseline", 1000, 50), ("tls", 700, 50 * work_ratio)):
            counters = {"row_operations": event_count * rows_per_event * rng.lognormvariate(0, noise)}
            samples_by_variant[name] = build_raw_samples([event_count], counters=counters)
        sample_table.add_block(build_block_record(CELL.id, samples_by_variant))
    return sample_table


@pytest.mark.parametrize(("work_ratio", "is_unequal"), [(1, False), (1.05, False), (1.3, True), (0.03, True)])
def test_describe_unequal_work_reports_only_a_difference_above_ten_percent(work_ratio, is_unequal):
    sample_table = build_sample_table(random.Random(1), work_ratio, 0.01)
    assert bool(describe_unequal_work(sample_table, CELL, "tls", "baseline")) == is_unequal


def test_describe_unequal_work_has_at_most_one_percent_false_positives_on_a_noisy_query_mix():
    rng = random.Random(1)
    assert (
        sum(
            bool(describe_unequal_work(build_sample_table(rng, 1, 0.3, 3), CELL, "tls", "baseline"))
            for _ in range(1000)
        )
        <= 10
    )
