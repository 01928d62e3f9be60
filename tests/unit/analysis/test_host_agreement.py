"""The comparison of the effects that different hosts measured."""

import pytest

from labkit.analysis.host_agreement import SamplesByHost
from labkit.matrix.loader import read_matrix
from labkit.orchestration.resume import build_header
from labkit.planning.plan import build_plan
from labkit.reports.host_agreement import describe_host_agreement
from tests.support import QUICK
from tests.support.synthetic import build_block_record, build_raw_samples


@pytest.mark.parametrize(("second_ratio", "expected_text"), [(0.9, "intervals overlap"), (0.5, "hosts disagree")])
def test_compare_hosts_detects_whether_the_intervals_of_two_hosts_overlap(second_ratio, expected_text, tmp_path):
    (tmp_path / "matrix.yml").write_text(QUICK + "variants: {baseline: {}, tls: {tls: required}}")
    header = build_header(build_plan(read_matrix(tmp_path / "matrix.yml")[0], 2**40), 0, "")
    samples_by_host = SamplesByHost(header)
    for machine, speed, ratio in (("small", 1000, 0.9), ("large", 9000, second_ratio)):
        for noise in (0.99, 1, 1.01, 1.005):
            samples = {"baseline": build_raw_samples([speed]), "tls": build_raw_samples([speed * ratio * noise])}
            samples_by_host.add_block(build_block_record(header.cells[0].id, samples, machine=machine))
    assert list(samples_by_host.compare_hosts(set())) == []
    (agreement,) = samples_by_host.compare_hosts({("mariadb", "tls")})
    sentence = describe_host_agreement(header, agreement)
    assert expected_text in sentence and "small -9.9%" in sentence
