"""The controller's decisions in a rollout: who replicates from whom, in which order, and what would break."""

import random

import pytest
import yaml

from ansible_collections.labkit.lab.plugins.module_utils.preflight.report import build_breakage
from ansible_collections.labkit.lab.plugins.plugin_utils.rollout.channel_tls import decide_channel_tls
from ansible_collections.labkit.lab.plugins.plugin_utils.rollout.group import SurveyedGroup
from ansible_collections.labkit.lab.plugins.plugin_utils.rollout.schedule import Schedule
from ansible_collections.labkit.lab.plugins.plugin_utils.rollout.topology import Topology
from tests.support import ROOT

PLAINTEXT = {"is_enabled": False, "verifies_name": False, "ca": "", "cert": "", "key": ""}
OWNER_VERIFIED = PLAINTEXT | {"is_enabled": True, "verifies_name": True, "ca": "/etc/own/ca.pem"}
GROUP = {
    "level": "mutual",
    "group": "/ca",
    "trusted": "",
    "names": None,
    "is_valid_client": True,
    "changes_authority": False,
}
HOST_AUTHORITY = GROUP | {"group": "", "is_valid_client": False}


def build_channel(source_number, **fields):
    address = f"192.0.2.{source_number}"
    channel = {
        "name": "",
        "host": address,
        "addresses": [address],
        "port": 3306,
        "user": "repl",
        "source_id": source_number,
    }
    channel |= {
        "threads": ["IO_THREAD"],
        "is_connected": True,
        "backlog_seconds": 0,
        "tls": PLAINTEXT,
        "is_moved": False,
    }
    return channel | {"has_own_certificate": False, "ca_path": "/channel-ca.pem", "ca_text": ""} | fields


def build_nodes(sources_by_number):
    """Return the nodes db1, db2 and so on, each with a channel from each of its sources."""
    nodes = {}
    for number, sources in sources_by_number.items():
        replica_ids = [other for other, others in sources_by_number.items() if number in others]
        sessions = [
            {"user": "repl", "account": "repl@%", "host": f"192.0.2.{other}", "addresses": [f"192.0.2.{other}"]}
            for other in replica_ids
        ]
        nodes[f"db{number}"] = {
            "server_id": number,
            "port": 3306,
            "addresses": [f"192.0.2.{number}"],
            "is_writable": not sources,
        } | {
            "channels": [build_channel(source) for source in sources],
            "replicas": sessions,
            "replica_ids": replica_ids,
        }
    return nodes


def build_survey(node, *, tls=None, hardening=(False, False), breakages=()):
    restrictions = {"encryption": (False, False), "hardening": hardening}
    states = {name: {"is_on": is_on, "will_be_on": will_be_on} for name, (is_on, will_be_on) in restrictions.items()}
    return {"node": node, "tls": tls, "restrictions": states, "breakages": list(breakages), "account_creators": []}


def list_subjects(surveys, host):
    return [(item["subject"], item["hosts"]) for item in SurveyedGroup(surveys).list_breakages(host, 300)]


@pytest.mark.parametrize("seed", range(50))
def test_order_hosts_puts_every_source_before_its_replicas_in_any_acyclic_topology(seed):
    rng = random.Random(seed)
    sources = {number: rng.sample(range(1, number), rng.randint(0, min(2, number - 1))) for number in range(1, 9)}
    nodes = list(build_nodes(sources).items())
    rng.shuffle(nodes)
    topology = Topology(dict(nodes))
    for host, _ in nodes:
        order = topology.order_hosts(topology.list_connected_hosts(host), is_source_first=True)
        assert host in order
        for replica in order:
            assert all(order.index(f"db{source}") < order.index(replica) for source in sources[int(replica[2:])])
        assert topology.list_external_replicas(host) == []


def test_order_hosts_starts_a_cycle_at_its_writable_server():
    nodes = build_nodes({3: [1], 1: [2], 2: [1]})
    nodes["db2"]["is_writable"] = nodes["db3"]["is_writable"] = True
    assert Topology(nodes).order_hosts(list(nodes), is_source_first=True) == ["db2", "db1", "db3"]


def test_topology_does_not_take_another_primary_with_the_same_server_id_for_the_source():
    nodes = build_nodes({1: [], 2: [1]})
    nodes["db1"] |= {"addresses": ["198.51.100.1"], "replicas": [], "replica_ids": []}
    assert Topology(nodes).list_connected_hosts("db2") == ["db2"]


def test_topology_finds_source_behind_proxy_by_server_ids():
    nodes = build_nodes({1: [], 2: [1]})
    nodes["db2"]["channels"][0]["addresses"] = nodes["db1"]["replicas"][0]["addresses"] = ["198.51.100.9"]
    topology = Topology(nodes)
    assert (topology.list_connected_hosts("db2"), topology.list_external_replicas("db1")) == (["db1", "db2"], [])


def test_replica_outside_the_play_is_named_although_it_shares_its_account_with_one_inside():
    nodes = build_nodes({1: [], 2: [1], 3: [1]})
    sessions = [
        build_breakage("tls", "repl@%", "connects in plaintext")
        | {"hosts": [f"192.0.2.{number}"], "replica_evidence": "session"}
        for number in (2, 3)
    ]
    surveys = {
        "db1": build_survey(nodes["db1"], tls=GROUP, breakages=sessions),
        "db2": build_survey(nodes["db2"], tls=GROUP),
    }
    assert list_subjects(surveys, "db1") == [("repl@%", ["192.0.2.3"])]


@pytest.mark.parametrize(
    ("source", "replica", "backlog_seconds", "is_named"),
    [
        ((False, True), (False, True), 0, False),
        ((True, True), (False, True), 0, False),
        ((False, False), (False, True), 0, True),
        ((True, False), (True, True), 0, True),
        ((False, False), (True, True), 0, False),
        ((False, True), (False, True), 3600, True),
        ((False, True), (False, True), None, True),
    ],
)
def test_source_is_named_if_a_change_leaves_replica_unable_to_apply_its_statements(
    source, replica, backlog_seconds, is_named
):
    nodes = build_nodes({1: [], 2: [1]})
    nodes["db2"]["channels"][0]["backlog_seconds"] = backlog_seconds
    surveys = {
        "db1": build_survey(nodes["db1"], hardening=source),
        "db2": build_survey(nodes["db2"], hardening=replica),
    }
    assert list_subjects(surveys, "db2") == [("192.0.2.1:3306", [])] * is_named


@pytest.mark.parametrize(
    ("tls", "source", "replica", "is_moved", "keeps_working"),
    [
        (PLAINTEXT, GROUP, GROUP, True, True),
        (PLAINTEXT, GROUP, GROUP | {"group": "/other"}, True, False),
        (PLAINTEXT, HOST_AUTHORITY, HOST_AUTHORITY, True, False),
        (PLAINTEXT, HOST_AUTHORITY | {"level": "required"}, HOST_AUTHORITY, True, True),
        (PLAINTEXT, HOST_AUTHORITY | {"level": "required", "names": ["db.example.com"]}, None, False, False),
        (OWNER_VERIFIED, GROUP | {"level": "required"}, GROUP, False, True),
        (OWNER_VERIFIED, GROUP | {"level": "required", "changes_authority": True}, GROUP, True, True),
        (OWNER_VERIFIED | {"cert": "/etc/own/client.pem"}, GROUP, None, False, True),
        (OWNER_VERIFIED, GROUP | {"level": "off"}, GROUP, False, False),
    ],
)
def test_channel_is_moved_only_if_it_can_verify_and_needs_to(tls, source, replica, is_moved, keeps_working):
    decision = decide_channel_tls(build_channel(1, tls=tls, has_own_certificate=bool(tls["cert"])), source, replica)
    assert (decision.is_moved, decision.keeps_working) == (is_moved, keeps_working)


@pytest.mark.parametrize(("hardening", "order"), [((False, True), ["db1", "db2"]), ((True, False), ["db2", "db1"])])
def test_schedule_starts_with_replicas_unless_servers_become_stricter(hardening, order):
    group = SurveyedGroup(
        {host: build_survey(node, hardening=hardening) for host, node in build_nodes({1: [], 2: [1]}).items()}
    )
    assert (
        Schedule(group, {host: {"changed_controls": ["hardening"]} for host in group.surveys}, [], 300).order == order
    )


def test_rollout_role_accepts_exactly_the_variables_of_its_controls():
    def read_names(role):
        specs = yaml.safe_load((ROOT / f"roles/{role}/meta/argument_specs.yml").read_bytes())
        return set(specs["argument_specs"]["main"]["options"])

    assert read_names("rollout") == set().union(*map(read_names, ("tls", "hardening", "encryption", "audit", "auth")))
