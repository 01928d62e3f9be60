"""One import: the sample of some logs, what was omitted from it, and the summary of both."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.database.schemas import SYSTEM_SCHEMAS
from labkit.errors import BadInputError
from labkit.formatting import format_count, sanitize_text
from labkit.query_logs.connections import ConnectionTracker
from labkit.query_logs.keys import Schemas
from labkit.query_logs.omissions import Omission
from labkit.query_logs.parameters import TemplateModel, analyse_with_schema
from labkit.query_logs.queries_file import QueriesFile, render_queries_file
from labkit.query_logs.reader import LogReader
from labkit.query_logs.sample import EventSample, Shape
from labkit.query_logs.secret_values import replace_secrets
from labkit.query_logs.statement_kinds import StatementKind
from labkit.query_logs.templates import Template
from labkit.workloads.sql.queries import MAX_CONNECTIONS, MAX_FILE_BYTES

_MAX_FILE_STATEMENTS = 10_000
_MAX_TEXT_BYTES = MAX_FILE_BYTES - (64 << 10)  # the rest is for the summary
_MAX_LISTED_ERRORS = 5


class LogImport:
    """Reads the logs at `paths`. With `is_read_only` it omits writes. `protocol` overrides the logged one."""

    def __init__(self, paths: Sequence[Path], *, is_read_only: bool = False, protocol: str | None = None) -> None:
        self.omissions: Counter[Omission] = Counter()
        self.sample = EventSample()
        self._paths, self._protocol = paths, protocol
        self._errors: dict[str, float] = defaultdict(float)  # the weight of the events that fail, by message
        self._is_checked = False
        self._models: dict[Template, TemplateModel] = {}
        self._secret_count = 0
        self._reader = LogReader(paths, self.omissions)
        self.flavour = self._reader.flavour
        tracker = ConnectionTracker(self._reader, self.sample, self.omissions, is_read_only=is_read_only)
        tracker.track_connections()
        self._knows_protocol = protocol or self._reader.is_general_log or tracker.has_seen_prepare
        self.statement_count = self.sample.statement_count - self.sample.added_statement_count + self.omissions.total()
        self._require_events()
        self._omit_rare_sessions()

    def get_main_database(self) -> str | None:
        """Return the database in which most events ran, or None if the log names none."""
        weights: dict[str, float] = defaultdict(float)
        for shape, each in self.sample.shapes.items():
            if shape.session.database and shape.session.database not in SYSTEM_SCHEMAS:
                weights[shape.session.database] += each.weight
        return max(weights, key=weights.__getitem__, default=None)

    def render_queries(self, schemas: Schemas | None = None) -> QueriesFile:
        """Return the queries file, after reducing the sample until it is within a file's limits.

        Only the first call's `schemas` are used.
        """
        sample = self.sample
        while (count := sum(len(shape.steps) for shape in sample.shapes)) > _MAX_FILE_STATEMENTS:
            if len(sample.shapes) == 1:
                break
            sample.reduce_shapes(max(1, int(len(sample.shapes) * min(0.9, _MAX_FILE_STATEMENTS / count))))
        self._models = self._models or self._build_models(schemas)
        while len((file := render_queries_file(sample, self._models, self._protocol)).text.encode()) > _MAX_TEXT_BYTES:
            if len(sample.shapes) == 1:
                raise BadInputError(f"one event of {self._paths[0]} needs a file of over {MAX_FILE_BYTES >> 20} MiB")
            sample.reduce_shapes(len(sample.shapes) * 2 // 3)
        if not self._is_checked and sample.is_reduced:
            kept_count = sum(template.statement_count for template in sample.list_templates())
            self.omissions[Omission.RARE] = max(
                0, sample.statement_count - kept_count - self.omissions[Omission.RARE_SESSION]
            )
        return file

    def omit_failing_shapes(self, errors: Mapping[Shape, str]) -> None:
        """Remove the shapes of `errors`, which are the server's messages for those that fail on the loaded data."""
        self._is_checked = True
        for shape, message in errors.items():
            self._errors[message] += self.sample.shapes[shape].weight
        self._omit_shapes(errors, Omission.FAILS_ON_DATA)
        self._require_events()

    def format_summary(self, file: QueriesFile) -> str:
        """Return what share of the logs `file` covers, what it omits and why, and what to know before using it."""
        kinds = (StatementKind.READ, StatementKind.WRITE)
        template_count = sum(template.kind in kinds for template in self.sample.list_templates())
        covered_count = max(0, self.statement_count - self.omissions.total())
        lines = [
            f"The file covers {self._format_share(covered_count)} of the {self.statement_count:,} logged statements, "
            f"with {format_count(template_count, 'distinct statement', group_digits=True)} "
            f"in {format_count(len(file.shapes), 'event', group_digits=True)}.",
            *self._list_omissions(),
            *self._reader.notes,
        ]
        if self._reader.has_only_slow_statements():
            lines.append(
                f"The log holds only slow statements: its fastest took {self._reader.min_query_seconds:.3f} s. "
                "For the real mix, log with long_query_time = 0."
            )
        if not self._knows_protocol:
            lines.append("The log does not show whether clients prepare statements. If so, add --protocol prepared.")
        if self._secret_count:
            lines.append(f"Random values replace {format_count(self._secret_count, 'literal')} that may hold secrets.")
        if not self._is_checked:
            lines.append("The statements were not run. With --load DUMP, those that fail on that data are left out.")
        return "\n".join(lines)

    def _build_models(self, schemas: Schemas | None) -> dict[Template, TemplateModel]:
        """Return the model of each template, after replacing its secrets. Its databases share it, and its values."""
        databases = {step.template: shape.session.database for shape in self.sample.shapes for step in shape.steps}
        analyses = {template: analyse_with_schema(template, name, schemas) for template, name in databases.items()}
        roles = {template: roles for template, (roles, _) in analyses.items()}
        self._secret_count = replace_secrets(roles, self.sample.rng)
        return {template: TemplateModel(template, *analysis) for template, analysis in analyses.items()}

    def _list_omissions(self) -> list[str]:
        lines = []
        for omission, count in (+self.omissions).most_common():
            lines.append(f"  {count:>11,}  {self._format_share(count):>6}  {omission.value}")
            messages = sorted(self._errors, key=self._errors.__getitem__, reverse=True)
            if omission is Omission.FAILS_ON_DATA:
                lines += [
                    f"{'':25}{sanitize_text(each, single_line=True):.95}" for each in messages[:_MAX_LISTED_ERRORS]
                ]
        return ["Left out:", *lines] if lines else []

    def _format_share(self, count: int) -> str:
        """Return `count` as a percentage of all statements. Only all of them round to 100%."""
        share = math.floor(1000 * count / self.statement_count) / 10
        return f"{share:.1f}%" if share or not count else "<0.1%"

    def _omit_rare_sessions(self) -> None:
        weights: dict[tuple[str, ...], float] = defaultdict(float)
        for shape, each in self.sample.shapes.items():
            weights[shape.session.settings] += each.weight * len(shape.steps)
        kept_settings = set(sorted(weights, key=weights.__getitem__, reverse=True)[:MAX_CONNECTIONS])
        rare_shapes = [shape for shape in self.sample.shapes if shape.session.settings not in kept_settings]
        self._omit_shapes(rare_shapes, Omission.RARE_SESSION)

    def _omit_shapes(self, shapes: Iterable[Shape], omission: Omission) -> None:
        weights = {shape: each.weight for shape, each in self.sample.shapes.items()}
        self.omissions[omission] += round(sum(weights.pop(shape) * len(shape.steps) for shape in shapes))
        self.sample.keep_shapes(weights)

    def _require_events(self) -> None:
        if not self.sample.shapes:
            raise BadInputError("\n".join([f"{self._paths[0]} has no statement to replay", *self._list_omissions()]))
