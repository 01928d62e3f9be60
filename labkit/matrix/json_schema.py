"""Derives the matrix's JSON Schema, for editors, from the loader's models. It accepts all that they accept.

pydantic's generated schema describes values after parsing, so it would reject `5 min`, `TLS: Required` or a single
value in place of a list.
"""

import re
from collections.abc import Iterable, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BeforeValidator, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from labkit import validation
from labkit.matrix.loader import ANCHOR_KEY_PATTERN
from labkit.matrix.schema import Matrix
from labkit.matrix.servers import EXAMPLE_SERVERS, ServerChoice
from labkit.validation import ConfigModel, UnknownChoiceError
from labkit.workloads.base import Workload
from labkit.workloads.registry import get_known_workloads

JsonSchema = dict[str, Any]

# The loader reads every scalar as a string, whatever type an editor infers for it.
_SCALAR_TYPES = ["string", "number", "boolean"]
_SCHEMAS_BY_PARSER: dict[Any, JsonSchema] = {
    validation.parse_percent: {"type": "string", "pattern": r"\d\s*%\s*$", "examples": ["1%"]},
    validation.parse_duration: {"type": ["string", "number"], "pattern": r"^\s*[\d.]", "examples": ["90s", "5m", "1h"]},
}
_BOUND_KEYWORDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
_BOOLEANS_BY_WORD = {"true": True, "yes": True, "false": False, "no": False}


def build_json_schema() -> JsonSchema:
    return _SchemaBuilder().build_root_schema()


class _SchemaBuilder:
    """Converts ConfigModel classes to schemas, collecting one entry of `definitions` for each class."""

    def __init__(self) -> None:
        self._definitions: dict[str, JsonSchema] = {}
        self._definition_names: dict[type[ConfigModel], str] = {}

    def build_root_schema(self) -> JsonSchema:
        matrix = self._build_object_schema(Matrix)
        matrix["patternProperties"][ANCHOR_KEY_PATTERN] = {}
        header = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "labkit matrix"}
        return {**header, **matrix, "type": "object", "definitions": self._definitions}

    def _build_type_schema(self, annotation: Any, metadata: Sequence[Any] = ()) -> JsonSchema:
        """Return the schema of the type `annotation`, whose constraints and validators are in `metadata`."""
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin is Annotated:
            nested = (item.metadata if isinstance(item, FieldInfo) else [item] for item in arguments[1:])
            return self._build_type_schema(arguments[0], [*(item for items in nested for item in items), *metadata])
        parsers = [item.func for item in metadata if isinstance(item, BeforeValidator)]
        if origin in (Union, UnionType):
            return _build_any_of(
                *(self._build_type_schema(member, metadata) for member in arguments if member is not NoneType)
            )
        if origin is list:
            item_schema = self._build_type_schema(arguments[0])
            return _build_any_of({"type": "array", "items": item_schema}, *[item_schema] * bool(parsers))
        if origin is dict:
            value_schema = self._build_type_schema(arguments[1])
            return {"type": "object", "additionalProperties": _build_any_of(value_schema, {"type": "null"})}
        if annotation is Workload:
            return self._build_workload_schema()
        if isinstance(annotation, type) and issubclass(annotation, ConfigModel):
            return self._build_reference(annotation)
        return _build_scalar_schema(annotation, metadata, parsers)

    def _build_reference(self, model: type[ConfigModel]) -> JsonSchema:
        """Return a `$ref` to the definition of `model`, adding that definition on first use."""
        if model not in self._definition_names:
            name = self._definition_names[model] = f"{model.__name__}-{len(self._definition_names)}"
            self._definitions[name] = _build_any_of(
                self._build_object_schema(model), *self._build_short_form_schemas(model)
            )
        return {"$ref": f"#/definitions/{self._definition_names[model]}"}

    def _build_object_schema(self, model: type[ConfigModel]) -> JsonSchema:
        properties = {name: self._build_field_schema(model, name) for name in model.model_fields}
        return {
            "type": ["object", "null"],
            "properties": properties,
            "patternProperties": {_build_spelling_pattern([name]): schema for name, schema in properties.items()},
            "additionalProperties": False,
        }

    def _build_field_schema(self, model: type[ConfigModel], name: str) -> JsonSchema:
        field = model.model_fields[name]
        schema = self._build_type_schema(field.annotation, field.metadata)
        if (model, name) == (ServerChoice, "name"):
            flavours = _build_spelling_pattern(
                example for example in EXAMPLE_SERVERS if ":" not in example
            ).removesuffix("$")
            schema = _build_any_of(
                {"enum": list(EXAMPLE_SERVERS)}, {"type": "string", "pattern": rf"{flavours}[\s:-]*[\d.]*\s*$"}
            )
        if issubclass(model, Workload) and name == "name":
            schema = _build_choice_schema(model.names)
        if not field.is_required():
            schema = _build_any_of(schema, {"type": "null"})
        return {**schema, "description": field.description} if field.description else schema

    def _build_short_form_schemas(self, model: type[ConfigModel]) -> list[JsonSchema]:
        """Return a schema for each abbreviation that `model.expand_short_form` accepts."""
        expanded = model.expand_short_form("word")
        forms = [self._build_field_schema(model, name) for name in expanded] if isinstance(expanded, dict) else []
        if model is ServerChoice:  # YAML reads "mysql: 8.4" as a mapping
            forms.append(
                {"type": "object", "maxProperties": 1, "propertyNames": self._build_field_schema(model, "name")}
            )
        return forms

    def _build_workload_schema(self) -> JsonSchema:
        workload_types = dict.fromkeys(get_known_workloads().values())
        return _build_any_of(
            _build_choice_schema(list(get_known_workloads())), *map(self._build_reference, workload_types)
        )


def _build_scalar_schema(annotation: Any, metadata: Sequence[Any], parsers: Sequence[Any]) -> JsonSchema:
    """Return the schema of a scalar of type `annotation`. `parsers` are the BeforeValidator functions in `metadata`."""
    if schema := next((_SCHEMAS_BY_PARSER[parser] for parser in parsers if parser in _SCHEMAS_BY_PARSER), None):
        return schema
    if parsers:
        # A choice parser lists its choices in the error for an unknown value. Any other parser may accept anything.
        adapter: TypeAdapter[Any] = TypeAdapter(Annotated[annotation, *metadata])
        error = _find_validation_error(adapter, "?")
        if not isinstance(error, UnknownChoiceError):
            return {}
        boolean_words = [word for word in _BOOLEANS_BY_WORD if not _find_validation_error(adapter, word)]
        return _build_any_of(
            _build_choice_schema(error.choices, boolean_words),
            *[{"type": "null"}] * (not _find_validation_error(adapter, None)),
        )
    if annotation in (int, float):
        bounds = {
            name: getattr(item, key) for item in metadata for key, name in _BOUND_KEYWORDS.items() if hasattr(item, key)
        }
        return {
            "type": ["integer" if annotation is int else "number", "string"],
            "pattern": r"^\s*[-+]?[\d.]",
            **bounds,
        }
    return {"type": _SCALAR_TYPES}


def _find_validation_error(adapter: TypeAdapter[Any], word: str | None) -> Exception | None:
    try:
        adapter.validate_python(word)
    except ValidationError as error:
        cause: Exception = error.errors()[0].get("ctx", {}).get("error", error)
        return cause
    return None


def _build_choice_schema(words: Sequence[str], boolean_words: Sequence[str] = ()) -> JsonSchema:
    """Return a schema that accepts `words` and `boolean_words`. The enum drives completion; the pattern validates."""
    booleans = [{"const": value} for value in dict.fromkeys(_BOOLEANS_BY_WORD[word] for word in boolean_words)]
    return _build_any_of(
        {"enum": list(words)},
        {"type": "string", "pattern": _build_spelling_pattern([*words, *boolean_words])},
        *booleans,
    )


def _build_spelling_pattern(words: Iterable[str]) -> str:
    """Return a pattern for `words` in any case and with any separator. JSON Schema has no case-insensitive flag."""
    spellings = (re.sub(r"[^\d]", lambda match: _build_character_class(match[0]), word) for word in words)
    return rf"^\s*({'|'.join(spellings)})\s*$"


def _build_character_class(character: str) -> str:
    return "[-_ ]" if character == "_" else f"[{''.join(dict.fromkeys(character.lower() + character.upper()))}]"


def _build_any_of(*schemas: JsonSchema) -> JsonSchema:
    return schemas[0] if len(schemas) == 1 else {"anyOf": list(schemas)}
