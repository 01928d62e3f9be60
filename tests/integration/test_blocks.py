"""The state in which each instance is measured: a filled buffer pool, and a scaled innodb_io_capacity."""

import pytest

from labkit.results.records import BlockRecord
from labkit.results.run_directory import RunDirectory

# Each of the three instances must get a third of its own innodb_io_capacity at each tick. Only in the pilot block,
# where it is alone, does the baseline keep its 900, and there it fetches a large result.
CAPACITY_SCRIPT = """
function thread_init() con = sysbench.sql.driver():connect() end
function event()
   local capacity = con:query_row("SELECT @@innodb_io_capacity")
   if capacity == "900" then
      con:query("SELECT REPEAT('x', 10000)")
   elseif capacity ~= "300" and capacity ~= "600" then
      error("the capacity is " .. capacity)
   end
end
"""
MATRIX = """
variants: {baseline: , encrypted: {encryption: tables, settings: {innodb_io_capacity: 1800}}}
settings: {innodb_buffer_pool_size: 48M, innodb_lru_scan_depth: 100, innodb_io_capacity: 900}
workloads:
  - {name: oltp_point_select, tables: 1, rows: 100000, threads: 1}
  - {name: oltp_point_select, tables: 1, data: 2x, threads: 1}
  - {name: lua, script: capacity.lua, threads: 1}
time_limit: 1s
"""


@pytest.fixture(scope="module")
def outcome(module_labkit):
    (module_labkit.directory / "capacity.lua").write_text(CAPACITY_SCRIPT)
    return module_labkit.run_matrix(MATRIX)


def test_buffer_pool_holds_all_data_that_fits_even_if_encrypted_and_is_full_when_the_data_is_larger(outcome):
    assert outcome.status == 0, outcome.stdout
    blocks = [record for record in RunDirectory(outcome.directory).read_records() if isinstance(record, BlockRecord)]

    def compute_miss_rate(cell_id, variant):
        """Return the pages that `variant` read for each query in the cell `cell_id`."""
        samples = [cell.samples[variant] for block in blocks for cell in block.cells if cell.cell_id == cell_id]
        return sum(sample.counters["pages_read"] for sample in samples) / sum(
            sum(sample.event_counts) for sample in samples
        )

    def compute_miss_rates(cell_id):
        return [compute_miss_rate(cell_id, variant) for variant in ("baseline", "encrypted")]

    assert compute_miss_rates("cell1") == pytest.approx([0, 0], abs=0.01)
    assert compute_miss_rates("cell2") == pytest.approx([0.5, 0.5], abs=0.25)


def test_io_capacity_is_divided_by_three_when_three_instances_are_measured(outcome):
    measured_variants = {result["variant"] for result in outcome.report["results"] if result["workload"] == "lua"}
    assert (outcome.status, measured_variants) == (0, {"encrypted"}), outcome.stdout
    (sent,) = (
        each for each in outcome.report["results"] if (each["workload"], each["metric"]) == ("lua", "bytes_sent")
    )
    assert sent["value"] == pytest.approx(sent["baseline"], rel=0.5)
