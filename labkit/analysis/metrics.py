"""The metrics that are computed from samples."""

from dataclasses import dataclass

from labkit.results.model import Cell


@dataclass(frozen=True)
class Metric:
    """Either a ratio of two totals, multiplied by `scale`, or a quantile of the latency histogram."""

    name: str
    unit: str | None  # None means the workload's unit, `Cell.unit`
    numerator: str = ""  # the name of a counter that is summed over the replicates
    denominator: str = "events"
    scale: float = 1
    quantile: float = 0  # from 0 to 1 for a latency percentile; 0 for a ratio


THROUGHPUT = Metric("throughput", None, "events", denominator="seconds")
MEDIAN_LATENCY = Metric("latency_p50", "ms", quantile=0.5)
METRICS = (
    THROUGHPUT,
    MEDIAN_LATENCY,
    Metric("latency_p95", "ms", quantile=0.95),
    Metric("latency_p99", "ms", quantile=0.99),
    Metric("latency_mean", "µs", "call_seconds", denominator="calls", scale=1e6),
    Metric("server_cpu", "µs/tx", "server_cpu", scale=1e6),
    Metric("client_cpu", "µs/tx", "client_cpu", scale=1e6),
    Metric("bytes_read", "B/tx", "bytes_read"),
    Metric("bytes_written", "B/tx", "bytes_written"),
    Metric("bytes_sent", "B/tx", "bytes_sent"),
)


def get_primary_metric(cell: Cell) -> Metric:
    """Return the metric that determines the verdict in `cell`.

    That is throughput, or median latency if `cell` has a fixed rate, at which every variant has the same throughput.
    """
    return MEDIAN_LATENCY if cell.rate else THROUGHPUT
