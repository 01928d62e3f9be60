"""Seeded property tests of the matrix loader, the JSON Schema and the plan."""

import json
import math
import random
import re
import tempfile
from collections import Counter
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from labkit.errors import BadInputError
from labkit.matrix.json_schema import build_json_schema
from labkit.matrix.loader import BUILT_IN_MATRIX_PATH, read_matrix
from labkit.planning.plan import MAX_GROUP_SIZE, build_plan
from labkit.planning.render import format_plan
from labkit.planning.resources import AvailableResources
from labkit.results.model import TWIN
from tests.support import ROOT

SCHEMA = jsonschema.Draft7Validator(build_json_schema())
LEVELS = {"tls": ["off", "required", "mutual"], "encryption": ["off", "tables", "full"]}


def build_unique_lists(elements, max_size=3):
    return st.lists(elements, min_size=1, max_size=max_size, unique=True)


percentages = st.integers(1, 99).map("{}%".format)
names = st.text(min_size=1, max_size=12).filter(
    lambda name: name.isprintable() and name.strip() and not name.startswith("(") and name != "<<"
)
options = st.fixed_dictionaries(
    {}, optional={"sync_binlog": st.integers(0, 1), "innodb_buffer_pool_size": st.integers(6, 999).map("{}M".format)}
)
controls = {name: st.sampled_from(levels) for name, levels in LEVELS.items()}
variants = st.fixed_dictionaries({}, optional={**controls, "settings": options, "budget": percentages})
workloads = st.fixed_dictionaries(
    {"name": st.sampled_from(["oltp_read_write", "oltp_insert"]), "threads": build_unique_lists(st.integers(1, 64))},
    optional={"rate": st.integers(1, 5000), "rows": st.integers(1, 10**7)},
)
common_keys = st.fixed_dictionaries(
    {
        "servers": build_unique_lists(st.sampled_from(["mariadb", "mysql:8.0", "mysql:8.4", "mariadb:10.11"])),
        "workloads": st.lists(workloads, min_size=1, max_size=2, unique_by=lambda workload: workload["name"]),
    },
    optional={"settings": options, "budget": percentages, "precision": percentages, "time_limit": st.just("5m")},
)
variants_or_axes = st.one_of(
    st.fixed_dictionaries({"variants": st.dictionaries(names, variants, min_size=1, max_size=24)}),
    st.fixed_dictionaries(
        {"axes": st.fixed_dictionaries({name: build_unique_lists(each) for name, each in controls.items()})}
    ),
)
matrices = st.builds(dict.__or__, common_keys, variants_or_axes)


def read_matrix_text(text):
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "matrix.yml")
        path.write_text(text, encoding="utf-8")
        return read_matrix(path)[0]


def dump_yaml(data, **style):
    return yaml.safe_dump(data, sort_keys=False, **style)


def respell_randomly(value, rng, keeps_keys=False):
    """Return an equivalent of `value`: other letter case, one-item lists unwrapped, and empty mappings as null."""
    if isinstance(value, dict):
        spell = str if keeps_keys else rng.choice([str, str.upper, lambda key: key.replace("_", "-")])
        parts = {key: respell_randomly(item, rng, key == "variants" and not keeps_keys) for key, item in value.items()}
        return {spell(key): item for key, item in parts.items()} or rng.choice([None, {}])
    if isinstance(value, list):
        items = [respell_randomly(item, rng) for item in value]
        return items[0] if len(items) == 1 else items
    if isinstance(value, int):
        return rng.choice([value, f"{value:_}"])
    return rng.choice([value, value.upper(), value.replace("%", " %")])


def summarize_plan(matrix):
    plan = build_plan(matrix, 1 << 40)
    return plan.variants, plan.cells, [(group.server.flavour, group.server.version) for group in plan.groups]


@settings(max_examples=50)
@given(matrices, st.randoms(), st.booleans(), st.booleans())
def test_respelt_matrix_gives_same_plan_and_passes_json_schema(data, rng, flow, unicode):
    respelt_data = respell_randomly(data, rng)
    assert summarize_plan(
        read_matrix_text(dump_yaml(respelt_data, default_flow_style=flow, allow_unicode=unicode))
    ) == summarize_plan(read_matrix_text(dump_yaml(data)))
    SCHEMA.validate(respelt_data)


@settings(max_examples=50)
@given(matrices, st.integers(1, 64))
def test_build_plan_groups_each_variant_once_per_server_with_both_baselines(data, memory_gibibytes):
    plan = build_plan(read_matrix_text(dump_yaml(data)), memory_gibibytes << 30)
    baseline, *others = plan.variants
    assert len(plan.variants) == (len(data.get("variants", ())) or math.prod(map(len, data["axes"].values())))
    for group in plan.groups:
        first, twin, *rest = group.variants
        assert (first, twin.name, twin.get_changes_from(baseline)) == (baseline, TWIN, frozenset())
        assert len(rest) <= 1 or (group.memory_bytes < memory_gibibytes << 30 and len(group.variants) <= MAX_GROUP_SIZE)
    scheduled = Counter((group.server.name, variant.name) for group in plan.groups for variant in group.variants[2:])
    assert scheduled == Counter((server, variant.name) for server in data["servers"] for variant in others)
    expected = [
        (workload["name"], threads, workload.get("rate"))
        for workload in data["workloads"]
        for threads in workload["threads"]
    ]
    assert [(cell.workload, cell.threads, cell.rate) for cell in plan.cells] == expected
    assert len({cell.id for cell in plan.cells}) == len(expected)
    assert "Memory:" in format_plan(plan, AvailableResources.from_local_host())


@settings(max_examples=50)
@given(matrices.filter(lambda data: "variants" in data))
def test_variant_values_override_matrix_values_and_controls_default_to_off(data):
    for variant, (name, variant_data) in zip(
        summarize_plan(read_matrix_text(dump_yaml(data)))[0], data["variants"].items(), strict=True
    ):
        assert variant.name == name
        assert all(variant.get_level(control) == variant_data.get(control, "off") for control in LEVELS)
        assert variant.settings == {
            key: str(setting) for key, setting in (data.get("settings", {}) | variant_data.get("settings", {})).items()
        }
        assert (variant.budget and f"{variant.budget:g}%") == variant_data.get("budget", data.get("budget"))


def generate_typos(count):
    rng = random.Random(1)
    text = re.sub(r" *#.*", "", BUILT_IN_MATRIX_PATH.read_text())
    for _ in range(count):
        start = rng.randint(0, len(text))
        typo = "".join(rng.choices(" \t\n:,-[]{}'\"#&*!%.0aé", k=rng.randint(0, 3)))
        yield text[:start] + typo + text[start + rng.randint(0, 6) :]


def test_matrix_with_typo_is_rejected_or_passes_json_schema():
    for text in generate_typos(600):
        try:
            matrix = read_matrix_text(text)
        except BadInputError as error:
            assert "matrix.yml" in str(error)
        else:
            assert build_plan(matrix, 1 << 40).variants
            # ruamel differs from labkit's loader on tabs, on tags, and on "{key:}", which it reads as the key "key:".
            if not re.search(r"[\t!]|:[,}\]]", text):
                SCHEMA.validate(json.loads(json.dumps(YAML(typ="safe", pure=True).load(text))))


@pytest.mark.parametrize(
    "path", [BUILT_IN_MATRIX_PATH, *sorted(ROOT.glob("examples/*.yml"))], ids=lambda path: path.name
)
def test_json_schema_accepts_shipped_matrix(path):
    SCHEMA.validate(yaml.safe_load(path.read_text()))


@pytest.mark.parametrize(
    "invalid_yaml",
    [
        "precison: 1%",
        "precision: 1",
        "time_limit: soon",
        "cpus: sharde",
        "servers: [postgres]",
        "variants: {a: {tls: requierd}}",
        "variants: {a: {tls: true}}",
        "variants: {a: {tsl: required}}",
        "variants: {a: {tls: {level: required, version: SSLv3}}}",
        "workloads: oltp_readwrite",
        "workloads: [{name: oltp_insert, threads: [0]}]",
        "workloads: [{name: oltp_insert, row: 5}]",
        "workloads: [{name: oltp_insert, distribution: even}]",
    ],
)
def test_json_schema_and_loader_both_reject_invalid_value(invalid_yaml):
    valid_data = {"variants": {"a": None}}
    data = valid_data | yaml.safe_load(invalid_yaml)
    assert SCHEMA.is_valid(valid_data)
    assert not SCHEMA.is_valid(data)
    with pytest.raises(BadInputError):
        read_matrix_text(dump_yaml(data))


def test_schema_command_prints_valid_json_schema(labkit):
    printed = json.loads(labkit("schema").stdout)
    jsonschema.Draft7Validator.check_schema(printed)
    assert printed == SCHEMA.schema
