"""Reading /etc/os-release. `platform.freedesktop_os_release` needs Python 3.10."""

from __future__ import annotations

import re
from pathlib import Path


def read_os_release() -> dict[str, str]:
    """Return the variables of this host's /etc/os-release, such as ID and PRETTY_NAME."""
    return parse_os_release(Path("/etc/os-release").read_text(encoding="utf-8"))


def parse_os_release(text: str) -> dict[str, str]:
    r"""Return the variables that `text` assigns, without their quotes.

    >>> parse_os_release('ID=rocky\nVERSION_ID="9.4"\n')
    {'ID': 'rocky', 'VERSION_ID': '9.4'}
    """
    assignments = re.findall(r"""^(\w+)=(?:"([^"\n]*)|'([^'\n]*)|(.*))""", text, re.MULTILINE)
    return {name: "".join(alternatives) for name, *alternatives in assignments}
