"""The known server flavours. To add one, write its `Flavour` in a new module and list it in `FLAVOURS`."""

from __future__ import annotations

from collections.abc import Container

from .base import Flavour
from .mariadb import MARIADB
from .mysql import MYSQL

FLAVOURS = {flavour.name: flavour for flavour in (MARIADB, MYSQL)}


def get_flavour(name: str) -> Flavour:
    return FLAVOURS[name]


def detect_flavour(version_text: str, variable_names: Container[str] = ()) -> Flavour:
    """Return the flavour whose marker is in `version_text` or in `variable_names`, or MySQL, which has no marker.

    `version_text` is VERSION() or the output of `--version`. An option can replace VERSION(), so pass the names of
    the server's global variables too where they are known.

    >>> detect_flavour("11.8.6-MariaDB-0+deb13u1").name, detect_flavour("8.4.2").name
    ('mariadb', 'mysql')
    >>> detect_flavour("8.4.2", {"aria_block_size"}).name
    'mariadb'
    """
    for flavour in FLAVOURS.values():
        has_version_marker = flavour.version_marker and flavour.version_marker in version_text
        if has_version_marker or (flavour.marker_variable and flavour.marker_variable in variable_names):
            return flavour
    return MYSQL
