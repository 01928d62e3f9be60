"""The models of a variant and of `axes`, built at run time from the known controls."""

from functools import cache
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, create_model, model_validator

from labkit.matrix.controls import EMPTY_LIST_LEVEL, Control, get_known_controls
from labkit.matrix.servers import ServerChoice
from labkit.matrix.settings import Settings
from labkit.matrix.settings_file import SettingsFile
from labkit.validation import ConfigModel, ExistingPath, FieldError, OneOrMore, Percent, parse_choice, wrap_in_list

_OPTION_TYPES: dict[str, Any] = {"str": str, "int": int, "bool": bool, "path": ExistingPath, "list": OneOrMore[str]}
_BOOLEAN_SYNONYMS = {"false": "off", "no": "off", "true": "on", "yes": "on"}


class ControlChoice(ConfigModel):
    """The level of one control, with its options. `build_choice_model` makes a subclass for each control."""

    control: ClassVar[Control]
    level: Any

    @classmethod
    def expand_short_form(cls, raw_value: Any) -> Any:
        is_level = isinstance(raw_value, str) or (isinstance(raw_value, list) and cls.control.is_list)
        return {"level": raw_value} if is_level else raw_value

    @model_validator(mode="after")
    def _validate_options(self) -> Self:
        for names in self.control.required_together:
            if 0 < len(self.model_fields_set.intersection(names)) < len(names):
                raise FieldError(f"give all of {', '.join(names)}, or none")
        for conflict in self.control.conflicts:
            if conflict.options.items() <= self.dump_explicit_fields().items():
                raise FieldError(conflict.reason)
        return self

    def dump_explicit_fields(self) -> dict[str, Any]:
        """Return the level and the options that the matrix sets, as JSON values, without defaults."""
        return self.model_dump(mode="json", exclude_unset=True)


class VariantConfig(ConfigModel):
    """One variant of a matrix. `build_variant_model` adds a field for each control."""

    server: ServerChoice | None = None
    settings_file: SettingsFile | None = None
    settings: Settings = Field(default_factory=dict)
    budget: Percent | None = None

    def get_control_choices(self) -> dict[str, dict[str, Any]]:
        """Return each control's level and options. An unnamed control is off, or is omitted if it is host-wide."""
        return {
            name: choice.dump_explicit_fields() if choice else {"level": control.default_level}
            for name, control in get_known_controls().items()
            if (choice := getattr(self, name)) or control.default_level
        }

    def find_incompatibility(self) -> tuple[str, str] | None:
        """Return the control and the reason of the first Incompatibility that this variant violates, else None."""
        controls = get_known_controls()
        levels = {
            name: controls[name].split_level(choice["level"]) for name, choice in self.get_control_choices().items()
        }
        for control in controls.values():
            for incompatibility in control.host_wide.refuses if control.host_wide else ():
                if incompatibility.is_violated_by(levels):
                    return next(iter(incompatibility.has)), incompatibility.reason
        return None


def _build_choice_type(kind: str, valid_choices: tuple[str, ...]) -> Any:
    """Return a field type that accepts one of `valid_choices`, with yes, no, true and false for on and off."""

    def parse_value(raw_value: object) -> str:
        synonym = _BOOLEAN_SYNONYMS.get(str(raw_value).lower())
        return parse_choice(kind, synonym if synonym in valid_choices else raw_value, valid_choices)

    return Annotated[str, BeforeValidator(parse_value), Field(json_schema_extra={"enum": list(valid_choices)})]


def _build_list_level_type(control: Control) -> Any:
    """Return the field type of a list-valued level of `control`, which validates to one joined string."""

    def join_items(items: list[str]) -> str:
        if EMPTY_LIST_LEVEL in items and len(items) > 1:
            raise FieldError(
                f'"{EMPTY_LIST_LEVEL}" cannot be listed with other levels. '
                "Several lists are compared as variants, or as an axis"
            )
        if len(set(items)) < len(items):
            raise FieldError(f"a level is listed twice in [{', '.join(items)}]")
        return control.join_level(item for item in items if item != EMPTY_LIST_LEVEL)

    item_type = _build_choice_type("level", (EMPTY_LIST_LEVEL, *control.levels))
    return Annotated[list[item_type], BeforeValidator(wrap_in_list), AfterValidator(join_items), PlainSerializer(str)]  # type: ignore[valid-type]


@cache
def build_choice_model(name: str) -> type[ControlChoice]:
    """Return the model of the control `name`, with a field for its level and each option of a supported type."""
    control = get_known_controls()[name]
    level = _build_list_level_type(control) if control.is_list else _build_choice_type("level", control.levels)
    fields: dict[str, Any] = {"level": (level, ...)}
    for option, spec in control.options.items():
        option_type = (
            _build_choice_type(option, tuple(spec["choices"]))
            if "choices" in spec
            else _OPTION_TYPES.get(spec.get("type", "str"))
        )
        if "choices" in spec and spec.get("type") == "list":
            option_type = OneOrMore[option_type]  # type: ignore[valid-type]
        if option_type:
            fields[option] = (option_type, Field(None, description=spec.get("description")))
    model = create_model(name, __base__=ControlChoice, **fields)
    model.control = control
    return model


def build_variant_model() -> type[VariantConfig]:
    fields: dict[str, Any] = {name: (build_choice_model(name), None) for name in get_known_controls()}
    return create_model("variant", __base__=VariantConfig, **fields)


def build_axes_model() -> type[ConfigModel]:
    fields: dict[str, Any] = {name: (OneOrMore[build_choice_model(name)], None) for name in get_known_controls()}  # type: ignore[misc]
    return create_model("axes", __base__=ConfigModel, **fields)
