"""Computes the axes and coordinates of the HTML report's charts. The templates draw them."""

import itertools
import math
from collections import defaultdict
from dataclasses import dataclass

from labkit.analysis.metrics import METRICS, Metric
from labkit.reports.tables import CellSection, VariantRow, format_metric_label

_MAX_VARIANTS_PER_CHART = 4  # excluding the baseline; more lines cannot be distinguished without colour
_PLOTTED_METRICS = [metric for metric in METRICS if metric.name in ("throughput", "latency_p95")]


@dataclass(frozen=True)
class ChartAxis:
    low: float
    high: float
    ticks: list[float]

    @classmethod
    def from_range(cls, low: float, high: float) -> ChartAxis:
        """Return an axis that covers `low` to `high`, with at most seven round ticks.

        Each end has a margin, so that no point is drawn on the edge, unless `low` is 0.
        """
        magnitude = 10 ** math.floor(math.log10((high - low) / 6))
        step = next(magnitude * factor for factor in (1, 2, 5, 10, 20) if magnitude * factor * 6 >= high - low)
        margin = (high - low) * 0.08
        low, high = low - margin if low else 0, high + margin
        return cls(low, high, [index * step for index in range(math.ceil(low / step), math.floor(high / step) + 1)])

    def get_position_pct(self, value: float) -> float:
        """Return the position of `value` as a percentage of the axis length, clamped to the range 0 to 100."""
        return round(100 * (min(max(value, self.low), self.high) - self.low) / (self.high - self.low), 2)


@dataclass(frozen=True)
class PlotPoint:
    """A point with its error bar, in percent of the plot's width and height, from the lower left corner."""

    x: float
    y: float
    y_low: float
    y_high: float


@dataclass(frozen=True)
class MetricPlot:
    """One metric against the thread count, with a line for each variant."""

    label: str
    y_axis: ChartAxis
    lines: list[list[PlotPoint]]


@dataclass(frozen=True)
class ThreadChart:
    """The plots of one workload that was measured at several thread counts."""

    title: str
    x_by_thread_count: dict[int, float]  # in percent of the plot's width, on a log scale
    variants: list[str]  # in the order of every plot's lines, the baseline first
    plots: list[MetricPlot]


def build_cost_axes(sections: list[CellSection]) -> dict[int, ChartAxis]:
    """Return one axis for each workload index, shared by all of its servers and thread counts.

    An axis covers every point estimate and budget, but a very wide interval may extend beyond it.
    """
    rows_by_workload: dict[int, list[VariantRow]] = defaultdict(list)
    for section in sections:
        rows_by_workload[section.workload_index] += section.rows
    return {workload_index: _build_cost_axis(rows) for workload_index, rows in rows_by_workload.items()}


def build_thread_charts(sections: list[CellSection]) -> list[ThreadChart]:
    """Return the charts for each sweep: the sections that differ only in thread count, if there are at least two."""
    sweeps: dict[tuple[str, int, str], list[CellSection]] = defaultdict(list)
    for section in sorted(sections, key=lambda section: section.cell.threads):
        if section.baseline_row.values:
            sweeps[section.server, section.workload_index, repr(section.cell.params)].append(section)
    return [chart for sweep in sweeps.values() if len(sweep) > 1 for chart in _build_sweep_charts(sweep)]


def _build_cost_axis(rows: list[VariantRow]) -> ChartAxis:
    effects = [row.primary_result.effect for row in rows if row.primary_result]
    budget_limits = [row.budget_check.limit_pct for row in rows if row.budget_check]
    points = [-2, 2, *(effect.change_pct for effect in effects), *budget_limits]
    bounds = [*points, *(bound for effect in effects for bound in (effect.low_pct, effect.high_pct))]
    max_extension = max(20, max(points) - min(points))
    low, high = max(min(bounds), min(points) - max_extension), min(max(bounds), max(points) + max_extension)
    return ChartAxis.from_range(low, high)


def _build_sweep_charts(sweep: list[CellSection]) -> list[ThreadChart]:
    """Return a chart for each group of up to _MAX_VARIANTS_PER_CHART measured variants. Each shows the baseline."""
    first_section = sweep[0]
    min_threads, max_threads = first_section.cell.threads, sweep[-1].cell.threads
    x_by_thread_count = {
        thread_count: round(6 + 88 * math.log(thread_count / min_threads, max_threads / min_threads), 2)
        for thread_count in (section.cell.threads for section in sweep)
    }
    measured_indexes = [
        index
        for index in range(1, len(first_section.rows_without_twin))
        if any(section.rows[index].results for section in sweep)
    ]
    index_groups = [[0, *batch] for batch in itertools.batched(measured_indexes, _MAX_VARIANTS_PER_CHART, strict=False)]
    plots = [plot for metric in _PLOTTED_METRICS if (plot := _build_plot(sweep, metric, x_by_thread_count))]
    parameters = [f"{name} {value}" for name, value in first_section.cell.params.items()]
    return [
        ThreadChart(
            ", ".join([f"{first_section.server}: {first_section.cell.workload}", *parameters]),
            x_by_thread_count,
            [first_section.rows[index].variant for index in indexes],
            [MetricPlot(plot.label, plot.y_axis, [plot.lines[index] for index in indexes]) for plot in plots],
        )
        for indexes in index_groups or [[0]]
    ]


def _build_plot(sweep: list[CellSection], metric: Metric, x_by_thread_count: dict[int, float]) -> MetricPlot | None:
    """Return the plot of `metric` with a line for every row but the twin's, or None if the baseline has no value.

    A variant is drawn as the baseline's value times its ratio, because its measured value may come from blocks in
    which the host was slower.
    """
    lines: list[dict[int, list[float]]] = [{} for _ in sweep[0].rows_without_twin]  # threads -> value, low, high
    for section in sweep:
        if baseline_value := section.baseline_row.values.get(metric.name):
            lines[0][section.cell.threads] = [baseline_value] * 3
            for line, row in zip(lines, section.rows, strict=False):
                if result := row.results.get(metric.name):
                    changes_pct = (result.effect.change_pct, result.effect.low_pct, result.effect.high_pct)
                    line[section.cell.threads] = [baseline_value * (1 + change_pct / 100) for change_pct in changes_pct]
    if not lines[0]:
        return None
    y_axis = ChartAxis.from_range(0, max(values[0] for line in lines for values in line.values()))
    points = [
        [
            PlotPoint(x_by_thread_count[thread_count], *map(y_axis.get_position_pct, values))
            for thread_count, values in line.items()
        ]
        for line in lines
    ]
    return MetricPlot(f"{format_metric_label(metric)}, {sweep[0].get_unit(metric)}", y_axis, points)
