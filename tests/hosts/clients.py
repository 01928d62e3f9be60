"""Clients that use a test host's server from the fleet's bridge, for as long as a test runs."""

import configparser
import os
import re
import ssl
import threading
from pathlib import Path

import pymysql

from tests.hosts.replication import APP_PASSWORD, PRIMARY_ADDRESS

_ROWS_PER_SESSION = 5
# Access is denied, or the server is read-only. A restart causes other errors, which differ with its timing.
_REFUSAL_CODES = (1044, 1045, 1130, 1142, 1290, 1698, 3159)


class BackgroundClient(threading.Thread):
    """Calls `run_session` repeatedly. `refusals` has each error of a refused login or write."""

    def __init__(self, fleet, user, option_file=None):
        super().__init__(daemon=True)
        self.user, self.refusals, self.login_count = user, [], 0
        self._namespace, self._option_file = Path(f"/run/netns/labkit-test-{fleet.name}"), option_file
        self._is_stopping = threading.Event()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._is_stopping.set()
        self.join()

    def run(self):
        with self._namespace.open() as namespace:
            os.setns(namespace, os.CLONE_NEWNET)  # applies to this thread alone
        while not self._is_stopping.wait(0.1):
            try:
                self.run_session()
            except (pymysql.MySQLError, OSError) as error:
                if error.args[0] in _REFUSAL_CODES or re.search("CERTIFICATE|ALERT", str(error)):
                    self.refusals.append(error)

    def run_session(self):
        self.connect().close()

    def connect(self):
        """Log in with the TLS options that the option file has now."""
        parser, tls = configparser.ConfigParser(allow_no_value=True), {"ssl_disabled": True}
        parser.read(self._option_file or [])
        if parser.has_option("client", "ssl-ca"):
            ca, cert, key = (
                self._option_file.parent / parser["client"][f"ssl-{name}"] for name in ("ca", "cert", "key")
            )
            tls = {"ssl": ssl.create_default_context(cafile=ca)}
            tls["ssl"].load_cert_chain(cert, key)
        connection = pymysql.connect(
            host=PRIMARY_ADDRESS, user=self.user, password=APP_PASSWORD, autocommit=True, **tls
        )
        self.login_count += 1
        return connection


class Writer(BackgroundClient):
    """Inserts rows as `app`. Like a pool it always has a session, and replaces it often."""

    def __init__(self, fleet, option_file=None):
        super().__init__(fleet, "app", option_file)
        self.acknowledged_ids, self._next_id, self._connection = [], 0, None

    def run(self):
        super().run()
        self._connection.close()

    def run_session(self):
        previous, self._connection = self._connection, self.connect()
        if previous and previous.open:
            previous.close()
        for _ in range(_ROWS_PER_SESSION):
            self._next_id += 1
            self._connection.cursor().execute("INSERT INTO shop.orders VALUES (%s, '4111-card')", [self._next_id])
            self.acknowledged_ids.append(self._next_id)

    def find_lost_ids(self, database):
        return set(self.acknowledged_ids) - set(map(int, database.run_sql("SELECT id FROM shop.orders").split()))
