"""Rough durations of a plan, from runs on a 2-core machine. The progress display corrects them as blocks finish."""

from collections import Counter

from labkit.matrix.servers import NO_SERVER
from labkit.planning.plan import InstanceGroup, Plan, compute_storage_key
from labkit.results.model import MIN_BLOCK_COUNT, MIN_BLOCKS_DESPITE_LIMIT

REBOOT_SECONDS = 60.0  # a virtual machine takes less, and a large server several minutes
CLOSING_FRACTION = 0.25  # the duration of the closing proofs and the teardown, relative to that of the set-up
_GROUP_SETUP_SECONDS = 8  # for each group, whatever its size
_SERVERLESS_BLOCK_SECONDS = 4.0  # for each variant
_MIN_TRIAL_SECONDS = 0.25  # for one instance in one cell: its load generator, warm-up and one slice
_LOADED_BYTES_PER_SECOND = 15e6


def estimate_setup_seconds(plan: Plan, group: InstanceGroup) -> float:
    """Return the seconds to provision and prove `group`, loading the datasets once for each storage key."""
    storage_key_count = len(set(map(compute_storage_key, group.variants)))
    loaded_bytes = storage_key_count * sum(dataset["bytes"] for dataset in plan.datasets)
    variants = () if group.server == NO_SERVER else group.variants
    instance_seconds = sum(group.get_flavour(variant).setup_seconds for variant in variants)
    return _GROUP_SETUP_SECONDS + instance_seconds + loaded_bytes / _LOADED_BYTES_PER_SECOND


def estimate_overhead_seconds(plan: Plan, group: InstanceGroup) -> float:
    """Return the seconds of one run of `group` outside measurement: the set-up and the closing proofs."""
    return (1 + CLOSING_FRACTION) * estimate_setup_seconds(plan, group)


def estimate_min_measurement_seconds(plan: Plan) -> float:
    """Return the seconds that `plan` measures for if it reaches its precision as early as it can."""
    if plan.has_repetitions:
        return plan.matrix.time_limit * min(1, MIN_BLOCK_COUNT / plan.matrix.laps)
    block_seconds = sum(map(_estimate_block_seconds, plan.groups))
    seconds = min(plan.matrix.time_limit, MIN_BLOCK_COUNT * len(plan.cell_groups) * block_seconds)
    return max(seconds, _estimate_required_seconds(plan))


def estimate_max_measurement_seconds(plan: Plan) -> float:
    """Return the seconds that `plan` measures for if it never reaches its precision, and its queries are fast."""
    return max(plan.matrix.time_limit, _estimate_required_seconds(plan))


def _estimate_required_seconds(plan: Plan) -> float:
    """Return the duration of the blocks that are measured whatever the time limit."""
    cell_counts = Counter(cell.workload_index for cell in plan.cells)
    workload_cells = {cell.workload_index: cell for cell in plan.cells}  # a workload's cells measure the same variants
    trial_count = sum(
        cell_counts[index] * cell.can_measure(variant, plan.variants[0])
        for group in plan.groups
        for variant in group.variants
        for index, cell in workload_cells.items()
    )
    return trial_count * _MIN_TRIAL_SECONDS * (plan.matrix.laps if plan.has_repetitions else MIN_BLOCKS_DESPITE_LIMIT)


def _estimate_block_seconds(group: InstanceGroup) -> float:
    if group.server == NO_SERVER:
        return _SERVERLESS_BLOCK_SECONDS * len(group.variants)
    return sum(group.get_flavour(variant).block_overhead_seconds for variant in group.variants)
