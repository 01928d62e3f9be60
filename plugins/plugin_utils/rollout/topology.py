"""The replication topology of a play's hosts, and the order in which to restart them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ansible_collections.labkit.lab.plugins.module_utils.rollout.records import (
    ChannelRecord,
    NodeRecord,
    ReplicaSession,
)


@dataclass(frozen=True)
class Link:
    """The `channel` of the host `replica`. `source` is None if its source is not among the play's hosts."""

    replica: str
    source: str | None
    channel: ChannelRecord


class Topology:
    """The links between `nodes`, which are keyed by host in the play's order. A stopped server's node is None."""

    def __init__(self, nodes: Mapping[str, NodeRecord | None]) -> None:
        self._hosts = list(nodes)
        self._nodes = {host: node for host, node in nodes.items() if node}
        self.links = [
            Link(host, self._find_source(host, channel), channel)
            for host, node in self._nodes.items()
            for channel in node["channels"]
        ]

    def list_connected_hosts(self, host: str) -> list[str]:
        """Return `host` and every host that links connect it to, in the play's order."""
        members = [host]
        for member in members:
            for link in self.links:
                if link.source and member in (link.replica, link.source):
                    members += {link.replica, link.source} - set(members)
        return [name for name in self._hosts if name in members]

    def order_hosts(self, hosts: Sequence[str], *, is_source_first: bool) -> list[str]:
        """Return `hosts` with each source before its replicas, or else after them.

        Among servers that replicate from each other, a writable one counts as the source.
        """
        ordered: list[str] = []
        while remaining := [host for host in hosts if host not in ordered]:
            waiting = {link.replica for link in self.links if link.source in remaining and link.channel["threads"]}
            ready = [host for host in remaining if host not in waiting]
            ordered += ready or [
                min(remaining, key=lambda host: (not self._is_in_cycle(host), not self._nodes[host]["is_writable"]))
            ]
        return ordered if is_source_first else ordered[::-1]

    def list_external_replicas(self, source: str) -> list[ReplicaSession]:
        """Return the sessions on `source` of replicas that are not among the play's hosts."""
        node = self._nodes.get(source)
        if node is None:
            return []
        links = [link for link in self.links if link.source == source and link.channel["is_connected"]]
        unmatched_sessions = list(node["replicas"])
        unmatched_links = []
        for link in links:
            addresses = set(self._nodes[link.replica]["addresses"])
            matches = [
                session
                for session in unmatched_sessions
                if session["user"] == link.channel["user"] and addresses & set(session["addresses"])
            ]
            if matches:
                unmatched_sessions.remove(matches[0])
            else:
                unmatched_links.append(link)
        # Behind NAT the addresses differ, so the sessions are accounted for only if every registered replica is.
        linked_ids = {self._nodes[link.replica]["server_id"] for link in links}
        is_translated = set(node["replica_ids"]) <= linked_ids and len(unmatched_sessions) <= len(unmatched_links)
        return [] if is_translated else unmatched_sessions

    def list_replica_addresses(self, source: str) -> set[str]:
        """Return the names and addresses under which `source` sees the replicas that are among the play's hosts."""
        node, external = self._nodes[source], self.list_external_replicas(source)
        addresses = (
            address
            for link in self.links
            if link.source == source
            for address in self._nodes[link.replica]["addresses"]
        )
        return {*addresses, *(session["host"] for session in node["replicas"] if session not in external)}

    def _find_source(self, replica: str, channel: ChannelRecord) -> str | None:
        """Return the host at the channel's address or else, as behind a proxy, the one with the right server ids."""
        others = {host: node for host, node in self._nodes.items() if host != replica}
        matches = [
            host
            for host, node in others.items()
            if node["port"] == channel["port"]
            and set(node["addresses"]) & set(channel["addresses"])
            and (channel["source_id"] == node["server_id"] or not channel["is_connected"])
        ] or [
            host
            for host, node in others.items()
            if node["server_id"] == channel["source_id"] and self._nodes[replica]["server_id"] in node["replica_ids"]
        ]
        return matches[0] if len(matches) == 1 else None

    def _is_in_cycle(self, host: str) -> bool:
        upstream = [host]
        for member in upstream:
            sources = {
                link.source for link in self.links if link.replica == member and link.source and link.channel["threads"]
            }
            if host in sources:
                return True
            upstream += sources - set(upstream)
        return False
