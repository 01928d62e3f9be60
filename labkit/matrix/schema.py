"""The model of a matrix file's top-level keys."""

import itertools
import math
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BeforeValidator, Field, PlainValidator, SerializeAsAny, ValidationInfo, model_validator

from labkit.formatting import format_option_value
from labkit.matrix.controls import get_known_controls
from labkit.matrix.link import parse_link_speed
from labkit.matrix.servers import ServerChoice
from labkit.matrix.settings import Settings
from labkit.matrix.settings_file import SettingsFile
from labkit.matrix.variants import ControlChoice, VariantConfig, build_axes_model, build_variant_model
from labkit.validation import ConfigModel, FieldError, OneOrMore, Percent, Seconds, normalize_keys, parse_choice
from labkit.workloads.base import Workload
from labkit.workloads.registry import get_known_workloads

MAX_VARIANTS = 256

# These models have one field for each control, so they are built at run time.
if TYPE_CHECKING:
    _VariantModel = VariantConfig
    _AxesModel = ConfigModel
else:
    _VariantModel, _AxesModel = build_variant_model(), build_axes_model()


def _parse_workload(raw_value: Any, info: ValidationInfo) -> Workload:
    """Validate `raw_value`, a name or a mapping, with the model of the workload that it names."""
    raw_value = normalize_keys(raw_value) if isinstance(raw_value, dict) else {"name": raw_value}
    if "name" not in raw_value:
        raise FieldError("a workload needs a name, such as {name: oltp_read_write}")
    try:
        name = parse_choice("workload", raw_value["name"], get_known_workloads())
    except FieldError as error:
        raise FieldError(str(error), "name") from None
    workload = get_known_workloads()[name].model_validate({**raw_value, "name": name}, context=info.context)
    try:
        controls = [parse_choice("control", control, get_known_controls()) for control in workload.ignore]
    except FieldError as error:
        raise FieldError(str(error), "ignore") from None
    return workload.model_copy(update={"ignore": controls}) if controls else workload


def _validate_variant_names(raw_value: Any) -> Any:
    if not isinstance(raw_value, dict):
        raise FieldError("give each variant a name, such as {baseline: {}, tls: {tls: required}}")
    for name in raw_value:
        if not name.strip() or not name.isprintable() or len(name) > 200 or name.startswith("("):
            raise FieldError('a name is 1 to 200 printable characters, and does not start with "("', name)
    return raw_value


class Matrix(ConfigModel):
    """A validated matrix file. The fields are its keys, which docs/matrix.md describes."""

    servers: OneOrMore[ServerChoice] = Field(default_factory=lambda: [ServerChoice(name="mariadb")])
    variants: Annotated[dict[str, _VariantModel], BeforeValidator(_validate_variant_names)] = Field(
        default_factory=dict
    )
    axes: _AxesModel | None = None
    settings_file: SettingsFile | None = None
    settings: Settings = Field(default_factory=dict)
    workloads: OneOrMore[SerializeAsAny[Annotated[Workload, PlainValidator(_parse_workload)]]] = Field(
        default_factory=lambda: [get_known_workloads()["oltp_read_write"](name="oltp_read_write")]
    )
    link: Annotated[int, BeforeValidator(parse_link_speed)] | None = None
    precision: Percent = 1.0
    time_limit: Seconds = 300.0
    laps: Annotated[int, Field(ge=2, le=100)] = 6
    same_within: Percent = 2.0
    budget: Percent | None = None
    cpus: Annotated[
        str, BeforeValidator(lambda raw_value: parse_choice("layout", raw_value, ("separate", "shared")))
    ] = "separate"
    seed: Annotated[int, Field(ge=0)] | None = None

    @model_validator(mode="after")
    def _validate_consistency(self) -> Self:
        axes = self._get_axes()
        if self.variants and axes:
            raise FieldError("give either variants or axes, not both", "axes")
        if not self.variants and not axes:
            raise FieldError("there is nothing to compare; give variants or axes")
        variant_count = len(self.variants) or math.prod(map(len, axes.values()))
        if variant_count > MAX_VARIANTS:
            raise FieldError(
                f"{variant_count} variants are over the limit of {MAX_VARIANTS}", "axes" if axes else "variants"
            )
        self._validate_servers()
        if self.laps % 2:
            raise FieldError(
                f"give an even number, not {self.laps}: every second lap runs in reverse order, which cancels drift",
                "laps",
            )
        for name, variant in self.expand_variants().items():
            if incompatibility := variant.find_incompatibility():
                control, reason = incompatibility
                if axes:
                    raise FieldError(f"the axes give {name}, but {reason}. List variants instead", "axes", control)
                raise FieldError(reason, "variants", name, control)
        return self

    def _validate_servers(self) -> None:
        if self.compares_servers and len(self.servers) > 1:
            raise FieldError("a variant names its own server, so give at most one here, for the others", "servers")
        names = []
        for key_path, server in self.locate_servers():
            if server.name in names:
                raise FieldError(f'two servers are named "{server.name}"; give each a version', *key_path)
            names.append(server.name)

    @property
    def compares_servers(self) -> bool:
        """Whether any variant names a server of its own."""
        return any(variant.server for variant in self.variants.values())

    def locate_servers(self) -> list[tuple[tuple[str | int, ...], ServerChoice]]:
        """Return each distinct server that a variant runs on, after the path of the key that first names it."""
        if not self.compares_servers:
            return [(("servers", index), server) for index, server in enumerate(self.servers)]
        key_paths: dict[ServerChoice, tuple[str | int, ...]] = {}
        for name, variant in self.variants.items():
            key_path = ("variants", name, "server") if variant.server else ("servers", 0)
            key_paths.setdefault(variant.server or self.servers[0], key_path)
        return [(key_path, server) for server, key_path in key_paths.items()]

    @property
    def needs_server(self) -> bool:
        return any(workload.needs_server for workload in self.workloads)

    def expand_variants(self) -> dict[str, VariantConfig]:
        """Return the variants by name, with the baseline first. Axes expand to their cross product."""
        axes = self._get_axes()
        if not axes:
            return dict(self.variants)
        variants: dict[str, VariantConfig] = {}
        for combination in itertools.product(*axes.values()):
            chosen = dict(zip(axes, combination, strict=True))
            changes = [_format_axis_label(name, choice) for name, choice in chosen.items() if choice != axes[name][0]]
            variants[",".join(changes) or "baseline"] = _VariantModel.model_construct(None, **chosen)
        return variants

    def _get_axes(self) -> dict[str, list[ControlChoice]]:
        """Return the choices on each axis, by control name."""
        return {name: choices for name, choices in self.axes if choices} if self.axes else {}


def _format_axis_label(control: str, choice: ControlChoice) -> str:
    return f"{control}={'/'.join(map(format_option_value, choice.dump_explicit_fields().values()))}"
