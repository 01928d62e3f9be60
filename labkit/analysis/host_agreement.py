"""Compares the effects measured by each of the hosts that shared a run's blocks."""

from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass

from labkit.analysis.metrics import get_primary_metric
from labkit.analysis.samples import SampleTable
from labkit.analysis.statistics import Effect
from labkit.results.model import Cell
from labkit.results.records import BlockRecord
from labkit.results.run_directory import RunHeader


@dataclass(frozen=True)
class HostAgreement:
    """The effect of one variant on the primary metric of one cell, as each host measured it."""

    server: str
    cell: Cell
    variant: str
    effects_by_host: dict[str, Effect]  # omits a host that has too few replicates for an interval

    @property
    def is_comparable(self) -> bool:
        return len(self.effects_by_host) >= 2

    @property
    def has_disjoint_intervals(self) -> bool:
        """Whether the intervals of any two hosts do not overlap."""
        effects = self.effects_by_host.values()
        return any(first.low_pct > second.high_pct for first in effects for second in effects)


class SamplesByHost:
    """A separate sample table for each server and each host that measured it."""

    def __init__(self, header: RunHeader) -> None:
        self._header = header
        self._tables_by_server: dict[str, dict[str, SampleTable]] = defaultdict(dict)

    def add_block(self, block: BlockRecord) -> None:
        """Add `block` to the table of the host that measured it. Ignore a block that names no host."""
        if block.machine is not None:
            tables_by_host = self._tables_by_server[block.server]
            tables_by_host.setdefault(block.machine, SampleTable(self._header.variants[0].name)).add_block(block)

    def discard_samples(self, server: str, cell: Cell, variant: str) -> None:
        """Remove the samples of `variant` in `cell` from the table of every host of `server`."""
        for sample_table in self._tables_by_server[server].values():
            sample_table.discard_samples(cell, variant)

    def compare_hosts(self, reported_variants: Container[tuple[str, str]]) -> Iterator[HostAgreement]:
        """Yield the per-host effects of each variant in each cell, for every server that several hosts measured.

        `reported_variants` holds each (server, variant name) that has a result. Any other variant is omitted, since an
        unproven variant must get no number.
        """
        for server, tables_by_host in self._tables_by_server.items():
            if len(tables_by_host) < 2:
                continue
            names = [
                variant.name for variant in self._header.variants[1:] if (server, variant.name) in reported_variants
            ]
            for cell in self._header.cells:
                for name in names:
                    if any(sample_table.get_instance_samples(cell, name) for sample_table in tables_by_host.values()):
                        effects_by_host = {
                            host: comparison.effect
                            for host, sample_table in sorted(tables_by_host.items())
                            if (comparison := sample_table.compare_with_baseline(cell, name, get_primary_metric(cell)))
                        }
                        yield HostAgreement(server, cell, name, effects_by_host)
