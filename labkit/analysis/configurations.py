"""The global variables that differ between the servers of a run, among those that change a server's speed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from labkit.results.model import Variant

DURABILITY = "durability"
# What each variable affects. Of the names that "|" joins, a server's value is that of the first one that it has.
_TOPICS_BY_VARIABLE = {
    **dict.fromkeys(("innodb_flush_log_at_trx_commit", "sync_binlog", "log_bin", "innodb_doublewrite"), DURABILITY),
    **dict.fromkeys(
        (
            *("innodb_redo_log_capacity|innodb_log_file_size", "innodb_log_buffer_size", "innodb_flush_method"),
            *("innodb_use_fdatasync", "innodb_io_capacity", "innodb_io_capacity_max", "innodb_flush_neighbors"),
            *("innodb_change_buffering", "innodb_purge_threads", "innodb_use_native_aio", "binlog_row_image"),
        ),
        "disk writes",
    ),
    **dict.fromkeys(
        (
            *("innodb_buffer_pool_size", "innodb_adaptive_hash_index", "query_cache_type", "table_open_cache"),
            *("tmp_table_size", "sort_buffer_size", "join_buffer_size"),
        ),
        "caches",
    ),
    **dict.fromkeys(
        ("transaction_isolation|tx_isolation", "innodb_snapshot_isolation", "innodb_autoinc_lock_mode"), "locking"
    ),
    **dict.fromkeys(("character_set_server", "collation_server"), "comparing text"),
    "thread_handling": "scheduling",
}


@dataclass(frozen=True)
class VariableDifference:
    """A variable in which `server` differs from the baseline's. The field names are keys of the JSON report."""

    server: str
    variable: str
    affects: str
    baseline: str
    value: str


def list_reported_variables(variants: Sequence[Variant]) -> list[str]:
    """Return the variables that a run of `variants` records: none, unless one names a server or an option file."""
    if not any(variant.server or variant.settings_file for variant in variants):
        return []
    return [name for names in _TOPICS_BY_VARIABLE for name in names.split("|")]


def list_variable_differences(
    variants: Sequence[Variant], variables_by_variant: Mapping[str, Mapping[str, str]]
) -> list[VariableDifference]:
    """Return the differences from the baseline, `variants[0]`, that another server has and its settings do not ask for.

    A variable that either server lacks is omitted.
    """
    baseline = variants[0]
    differences: dict[VariableDifference, None] = {}  # an ordered set
    for variant in variants:
        if not variant.server or variant.server == baseline.server:
            continue
        changed_names = {name for name, _ in variant.get_changes_from(baseline)} - {*variant.file_options}
        for joined_names, topic in _TOPICS_BY_VARIABLE.items():
            names = joined_names.split("|")
            baseline_value, value = (
                next((variables[name] for name in names if name in variables), None)
                for variables in (variables_by_variant.get(side.name, {}) for side in (baseline, variant))
            )
            if baseline_value and value and baseline_value != value and changed_names.isdisjoint(names):
                differences[VariableDifference(variant.server, " or ".join(names), topic, baseline_value, value)] = None
    return list(differences)
