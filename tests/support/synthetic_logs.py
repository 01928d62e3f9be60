"""Synthetic query logs in each server's layout, and their import in this process."""

from labkit.query_logs.log_import import LogImport
from labkit.workloads.sql.queries import parse_queries

BANNER = (
    "/usr/sbin/mysqld, Version: 8.4.2 (Source). started with:\n"
    "Tcp port: 3306  Unix socket: /run/mysqld/mysqld.sock\nTime                 Id Command    Argument\n"
)
# Each has the fields id, sql and seconds. A slow log's entry names the database `shop`.
ENTRY_LAYOUTS = {
    "mysql-general": "2026-03-01T10:00:00.000001Z\t{id:5} Query\t{sql}\n",
    "mariadb-general": "\t\t{id:6} Query\t{sql}\n",
    "mariadb-general-timed": "260301  9:00:00\t{id:6} Query\t{sql}\n",
    "mysql-slow": (
        "# Time: 2026-03-01T10:00:00.000001Z\n# User@Host: app[app] @  [192.0.2.1]  Id: {id:5}\n"
        "# Query_time: {seconds:f}  Lock_time: 0.000001 Rows_sent: 1  Rows_examined: 1\n"
        "use shop;\nSET timestamp=1772359200;\n{sql};\n"
    ),
    "mariadb-slow": (
        "# User@Host: app[app] @  [192.0.2.1]\n# Thread_id: {id}  Schema: shop  QC_hit: No\n"
        "# Query_time: {seconds:f}  Lock_time: 0.000001  Rows_sent: 1  Rows_examined: 1\n"
        "# Rows_affected: 0  Bytes_sent: 11\n#\n# explain: id\tselect_type\n#\n"
        "SET last_insert_id=3,insert_id=4,timestamp=1772359200;\n{sql};\n"
    ),
    "percona-slow": (
        "# Time: 2026-03-01T10:00:00.000001+01:00\n# User@Host: app[app] @  [192.0.2.1]  Id: {id:5}\n"
        "# Schema: shop  Last_errno: 0  Killed: 0\n# Query_time: {seconds:f}  Lock_time: 0.000001  Rows_sent: 1\n"
        "# No InnoDB statistics available for this query\nSET timestamp=1772359200;\n{sql};\n"
    ),
}


def format_log(statements, layout="mysql-general", seconds=0.0001):
    """Return a log of `statements`. Each is SQL of the connection 1, or a pair of a connection's id and SQL."""
    pairs = ((1, each) if isinstance(each, str) else each for each in statements)
    return BANNER + "".join(ENTRY_LAYOUTS[layout].format(id=id, sql=sql, seconds=seconds) for id, sql in pairs)


class ImportedLog:
    """The import of the log `text`, which is written to `directory`."""

    def __init__(self, directory, text, schemas=None, **options):
        (directory / "query.log").write_bytes(text.encode(errors="surrogateescape"))
        self.log_import = LogImport([directory / "query.log"], **options)
        file = self.log_import.render_queries(schemas)
        self.text, self.summary = file.text, self.log_import.format_summary(file)
        self.queries = parse_queries(file.text)
        self.omissions = {omission.name: count for omission, count in (+self.log_import.omissions).items()}

    @property
    def events(self):
        """The weight of each event, by its statements in upper case with ? for each parameter."""
        return {
            "; ".join("?".join(step.parts[::2]).upper() for step in event.steps): event.weight
            for event in self.queries.events
        }

    def get_source(self, name):
        source = self.queries.parameters[name]
        return self.get_source(source["name"]) if source["kind"] == "like" else source

    def list_names(self, event_index=0):
        """Return the parameters of each statement of an event that has any."""
        return [step.parts[1::2] for step in self.queries.events[event_index].steps if len(step.parts) > 1]


def import_statements(directory, statements, **options):
    return ImportedLog(directory, format_log(statements), **options)
