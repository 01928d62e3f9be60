"""Progress on standard error: one live line on a terminal, and a few plain lines anywhere else."""

import time
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from labkit.formatting import format_duration
from labkit.scheduling.schedule import Overrun

_PLAIN_LINE_INTERVAL_SECONDS = 30


class ProgressDisplay:
    """Shows the current group, its phase and the run's remaining time. Use it as a context manager."""

    def __init__(self) -> None:
        self._console = Console(stderr=True)
        self._start_time = self._last_print_time = self._expected_end_time = time.monotonic()
        self._title = self._phase = self._detail = ""
        self._seconds_afterwards = 0.0
        self._min_remaining_seconds = 0.0  # the expected duration of the phases that have not begun
        # Refresh only once a second: drawing takes CPU time from the slices.
        self._live = Live(get_renderable=self._render_line, console=self._console, refresh_per_second=1, transient=True)

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def start_stage(
        self, title: str, setup_seconds: float, measuring_seconds: float, seconds_afterwards: float
    ) -> None:
        """Start the stage `title`, with the expected durations of its two phases and of the rest of the run."""
        self._title, self._phase, self._seconds_afterwards = title, "", seconds_afterwards
        self._min_remaining_seconds = measuring_seconds + seconds_afterwards
        self._expected_end_time = time.monotonic() + setup_seconds + self._min_remaining_seconds

    def show_step(self, phase: str, detail: str) -> None:
        """Show `phase` and `detail`. Without a terminal, print `phase` when it changes, and periodically."""
        is_due = phase != self._phase or time.monotonic() - self._last_print_time > _PLAIN_LINE_INTERVAL_SECONDS
        self._phase, self._detail = phase, detail
        if is_due and not self._console.is_terminal:
            self._last_print_time = time.monotonic()
            self._console.print(Text(f"{self._title}: {phase}, {self._format_remaining_time()}"), soft_wrap=True)

    def show_measuring(self, elapsed_seconds: float, remaining_seconds: float, half_width_pct: float | None) -> None:
        """Show the measuring phase. `half_width_pct` is that of the widest interval so far."""
        self._expected_end_time = time.monotonic() + remaining_seconds + self._seconds_afterwards
        self._min_remaining_seconds = self._seconds_afterwards if remaining_seconds else 0.0
        widest = f", widest interval ±{half_width_pct:.1f}%" if half_width_pct and half_width_pct < 100 else ""
        self.show_step("measuring", f"{format_duration(elapsed_seconds)} so far{widest}")

    def show_overrun(self, overrun: Overrun, workload_label: str) -> None:
        """Print why measuring will exceed its time limit. `workload_label` names the slowest cell of `overrun`."""
        message = (
            f"{self._title}: measuring will take at least {format_duration(overrun.seconds)}, more than its "
            f"{format_duration(overrun.time_limit)} of time_limit. An interval needs {overrun.block_count} blocks, "
            f"each with a restart and {overrun.trial_count} pairs of a variant and a workload. The slowest pairs are "
            f"those of {workload_label}, at {overrun.slowest_trial_seconds:.1f} s for a warm-up and one slice."
        )
        self._console.print(Text(message), soft_wrap=True)

    def _format_remaining_time(self) -> str:
        seconds = max(1, self._min_remaining_seconds, self._expected_end_time - time.monotonic())
        return f"about {format_duration(seconds)} left"

    def _render_line(self) -> Table:
        elapsed_seconds = time.monotonic() - self._start_time
        total_seconds = max(elapsed_seconds + 1, self._expected_end_time - self._start_time)
        bar = ProgressBar(total=total_seconds, completed=elapsed_seconds, width=20)
        text = f"{self._format_remaining_time()} · {self._title}: {self._phase} · {self._detail}"
        line = Table.grid(padding=(0, 1))
        line.add_row(bar, Text(text, no_wrap=True, overflow="ellipsis"))
        return line
