"""The progress line, with and without a terminal."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

from labkit.orchestration.progress import ProgressDisplay

PROGRESS_SCRIPT = """
from labkit.orchestration.progress import ProgressDisplay
with ProgressDisplay() as progress:
    progress.start_stage("mariadb", 5, 5, 0)
    for second in range(100):
        progress.show_measuring(second, 100 - second, 3.0)
"""
COLOUR_ESCAPE = re.compile(r"\x1b\[[\d;]*(3|4|9)\d[\d;]*m")


def capture_terminal_output(**variables):
    """Run PROGRESS_SCRIPT on a pseudo-terminal with the environment `variables`, and return its output."""
    master_fd, slave_fd = pty.openpty()
    environment = {"PATH": os.environ["PATH"], "TERM": "xterm-256color", **variables}
    with subprocess.Popen([sys.executable, "-c", PROGRESS_SCRIPT], stderr=slave_fd, env=environment):
        os.close(slave_fd)
        output = b""
        with suppress(OSError):  # Linux reports EIO once the slave side has closed
            while chunk := os.read(master_fd, 65536):
                output += chunk
    os.close(master_fd)
    assert b"mariadb" in output
    return output.decode()


def test_progress_on_a_terminal_has_colour_unless_no_color_is_set():
    assert COLOUR_ESCAPE.search(capture_terminal_output())
    assert not COLOUR_ESCAPE.search(capture_terminal_output(NO_COLOR="1"))


def test_progress_without_a_terminal_prints_one_plain_line_per_phase(labkit):
    result = labkit.run_command(sys.executable, "-c", PROGRESS_SCRIPT)
    assert result.stdout == ""
    assert re.fullmatch(r"mariadb: measuring, about [\w ]+ left\n", result.stderr)


def test_remaining_time_includes_the_whole_measuring_while_the_set_up_overruns(capsys):
    progress = ProgressDisplay()
    progress.start_stage("mariadb", -100, 30, 10)
    progress.show_step("setting up", "")
    assert capsys.readouterr().err == "mariadb: setting up, about 40 s left\n"
