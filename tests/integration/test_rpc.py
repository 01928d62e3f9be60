"""The load agent and its RPC connection, on loopback. `make test-hosts` runs it on a separate host."""

import time
from types import SimpleNamespace

import pytest

from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError
from ansible_collections.labkit.lab.plugins.module_utils.lab import directory
from ansible_collections.labkit.lab.plugins.module_utils.load import agent_setup
from ansible_collections.labkit.lab.plugins.module_utils.system import processes, rpc
from ansible_collections.labkit.lab.plugins.module_utils.system.host_info import resolve_route

ENDPOINTS = {"name": "load1", "address": "127.0.0.2", "machine_address": "127.0.0.1", "client_address": "127.0.0.1"}


class HostPair:
    """The labs of a machine and of its load host, both under `root`."""

    def __init__(self, root):
        self.machine_lab, self.load_host_lab = root / "machine", root / "load-host"
        directory.create_lab(self.machine_lab)
        directory.create_lab(self.load_host_lab)
        self._machine_certificate = rpc.ensure_certificate(self.machine_lab / rpc.STATE_DIRECTORY)
        self.connection_info = None

    def ensure_agent_running(self):
        """Start the agent unless it is running, and return whether it was started."""
        settings = {**ENDPOINTS, "tools": {}, "versions": {"tool": "1"}}
        self.connection_info, changed = agent_setup.ensure_agent_running(
            self.load_host_lab, settings, self._machine_certificate, ""
        )
        return changed

    def register_agent(self, certificate=None, **endpoint_overrides):
        connection_info = {**self.connection_info, "certificate": certificate or self.connection_info["certificate"]}
        agent_setup.register_agent(self.machine_lab, {**ENDPOINTS, **endpoint_overrides}, connection_info)


@pytest.fixture
def host_pair(tmp_path):
    pair = HostPair(tmp_path)
    try:
        pair.ensure_agent_running()
        yield pair
    finally:
        directory.remove_lab(pair.load_host_lab)


def test_agent_is_not_restarted_when_unchanged_and_stops_when_its_lab_is_removed(host_pair):
    host_pair.register_agent()
    original_connection_info = host_pair.connection_info
    assert host_pair.ensure_agent_running() is False
    assert host_pair.connection_info == original_connection_info
    with rpc.RpcClient(host_pair.machine_lab) as rpc_client:
        assert rpc_client.call_method("describe_host")["tools"] == {"tool": "1"}
        directory.remove_lab(host_pair.load_host_lab)
        with pytest.raises(rpc.LoadHostUnreachableError, match="the connection to the load host load1 was lost"):
            rpc_client.call_method("describe_host")
    assert not processes.list_owned_pids(host_pair.load_host_lab)


def test_register_agent_fails_with_an_unknown_certificate_on_either_host_or_another_source_address(host_pair, tmp_path):
    with pytest.raises(rpc.LoadHostUnreachableError, match="certificate verify failed"):
        host_pair.register_agent(certificate=rpc.ensure_certificate(tmp_path / "untrusted"))
    with pytest.raises(rpc.LoadHostUnreachableError):
        host_pair.register_agent(machine_address="127.0.0.3")
    host_pair.register_agent()
    for name in ("key.pem", "certificate.pem"):
        (tmp_path / "untrusted" / name).replace(host_pair.machine_lab / rpc.STATE_DIRECTORY / name)
    with pytest.raises(rpc.LoadHostUnreachableError):
        host_pair.register_agent()


def test_register_agent_fails_when_the_clocks_differ_by_an_hour(host_pair, monkeypatch):
    monkeypatch.setattr(agent_setup, "time", SimpleNamespace(time=lambda: time.time() + 3600))
    with pytest.raises(TargetError, match="the clock of load1 differs"):
        host_pair.register_agent()


def test_resolve_route_fails_when_the_destination_is_this_host():
    with pytest.raises(TargetError, match="is an address of this host"):
        resolve_route(None, "127.0.1.1")
