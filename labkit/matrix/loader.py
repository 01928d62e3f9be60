"""Reads and validates a matrix file."""

import re
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from labkit.errors import BadInputError
from labkit.matrix.schema import Matrix
from labkit.matrix.settings import get_buffer_pool_bytes
from labkit.matrix.yaml_source import MAX_FILE_BYTES, YamlDocument

BUILT_IN_MATRIX_PATH = Path(__file__).with_name("built_in.yml")
ANCHOR_KEY_PATTERN = r"^(x-|\.)"  # top-level keys that only hold anchors, as Compose and GitLab spell them
MAX_CELLS = 1000
MAX_COMPARISONS = 100_000

_MESSAGES_BY_ERROR_TYPE = {
    "int_parsing": "a whole number is expected here, such as 50000",
    "int_type": "one whole number is expected here",
    "string_type": "one value is expected here",
    "dict_type": "keys and values are expected here, such as {key: value}",
    "too_short": "this list is empty",
}


def read_matrix(path: Path) -> tuple[Matrix, YamlDocument]:
    """Return the matrix at `path`, and its YAML source for locating later errors.

    Raise BadInputError, with the line and column, for the first invalid value.
    """
    try:
        with path.open("rb") as file:
            document = YamlDocument(str(path), file.read(MAX_FILE_BYTES + 1))
    except OSError as error:
        raise BadInputError(f"{path}: {error.strerror}") from None
    data = document.data
    if isinstance(data, dict):
        data = {key: value for key, value in data.items() if not re.match(ANCHOR_KEY_PATTERN, key)}
    try:
        matrix = Matrix.model_validate(data, context={"directory": path.absolute().parent})
    except ValidationError as error:
        first_error = error.errors()[0]
        key_path = getattr(first_error.get("ctx", {}).get("error"), "key_path", ())
        raise document.build_error([*first_error["loc"], *key_path], format_validation_error(first_error)) from None
    _require_limits(matrix, document)
    return matrix, document


def format_validation_error(error: ErrorDetails) -> str:
    if error["type"] == "missing":
        return f'"{error["loc"][-1]}" is missing'
    problem = _MESSAGES_BY_ERROR_TYPE.get(error["type"], error["msg"].replace("Input", "it"))
    raw_value = "nothing" if error["input"] is None else f"{error['input']!s:.80}"
    message = str(error.get("ctx", {}).get("error") or f"{raw_value} is invalid: {problem}")
    is_bare_list = isinstance(error["input"], str) and "," in raw_value and 0 in error["loc"][-2:]
    return f"{message}. Several values go in brackets: [{raw_value}]" if is_bare_list else message


def _require_limits(matrix: Matrix, document: YamlDocument) -> None:
    """Raise BadInputError if `matrix` exceeds MAX_CELLS or MAX_COMPARISONS."""
    cell_count = sum(
        len(workload.build_cases(get_buffer_pool_bytes({}))) * len(workload.compress) for workload in matrix.workloads
    )
    if cell_count > MAX_CELLS:
        raise document.build_error(
            ["workloads"], f"the workloads expand to {cell_count:,} cells, over the limit of {MAX_CELLS:,}"
        )
    comparison_count = cell_count * len(matrix.servers) * len(matrix.expand_variants())
    if comparison_count > MAX_COMPARISONS:
        raise document.build_error(
            ["workloads"],
            f"servers × variants × cells is {comparison_count:,}, over the limit of {MAX_COMPARISONS:,}",
        )
