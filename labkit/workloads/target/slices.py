"""A load generator's side of the slice protocol, which docs/architecture.md describes."""

from __future__ import annotations

import itertools
import json
import math
import os
import sys
import threading
import time
from collections import defaultdict
from typing import Callable, TypedDict

EventFunction = Callable[[], object]

_COMMAND_BYTES = 32
_BUCKETS_PER_LOG = 1 / math.log(1.01)  # latency bucket k starts at 1.01**k nanoseconds


class SliceReply(TypedDict):
    """One thread's reply to an `R` command. Times are on the monotonic clock."""

    count: int  # events after the ramp-up
    uncounted: int  # events in the ramp-up and the ramp-down
    errors: int
    start: float  # when the ramp-up ended
    end: float  # when the last event ended
    latency: dict[int, int]  # event counts by bucket


def serve_slices(run_event: EventFunction, thread_count: int = 1) -> None:
    """Call `run_event` from `thread_count` threads as the commands direct, until the command pipes close."""
    workers = [threading.Thread(target=_run_worker, args=[run_event, thread_count]) for _ in range(thread_count)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def _run_worker(run_event: EventFunction, thread_count: int) -> None:
    *command_fds, reply_fd = map(int, os.environ["LABKIT_DESCRIPTORS"].split())
    try:
        for command_fd in itertools.cycle(command_fds):
            reply = _run_slice(run_event, command_fd, thread_count)
            if reply is None:
                return
            os.write(reply_fd, json.dumps(reply).encode())
    except Exception as error:
        # The other threads would wait forever for their next command.
        print(f"ERROR: {error!r}", file=sys.stderr, flush=True)
        os._exit(1)


def _run_slice(run_event: EventFunction, command_fd: int, thread_count: int) -> SliceReply | None:
    """Execute commands from `command_fd` up to the first `R`, and return its reply. Return None at end of file.

    `A` runs one event at the command's time. `R` runs a ramp-up, then counted events until the command's time.
    """
    now, log = time.monotonic, math.log
    event_count = ramp_up_count = 0
    latencies: dict[int, int] = defaultdict(int)
    while command := os.read(command_fd, _COMMAND_BYTES):
        command_time, ramp_up_seconds = map(float, command[1:].split())
        if command.startswith(b"A"):
            time.sleep(max(0.0, command_time - now()))
            run_event()
            event_count += 1
            latencies[int(log((now() - command_time) * 1e9 + 1) * _BUCKETS_PER_LOG)] += 1
            continue
        start = now()
        ramp_up_end = start + ramp_up_seconds
        while start < ramp_up_end:
            run_event()
            start, ramp_up_count = now(), ramp_up_count + 1
        end = start
        while end < command_time or (ramp_up_count and not event_count):
            event_start = end
            run_event()
            end = now()
            if event_count or ramp_up_count:
                latencies[int(log((end - event_start) * 1e9 + 1) * _BUCKETS_PER_LOG)] += 1
            event_count += 1
        if ramp_up_count and thread_count > 1:
            run_event()  # the ramp-down keeps the load up while the other threads finish their last counted events
            ramp_up_count += 1
        return {
            "count": event_count,
            "uncounted": ramp_up_count,
            "errors": 0,
            "start": start,
            "end": end,
            "latency": latencies,
        }
    return None
