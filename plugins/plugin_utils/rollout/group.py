"""What the preflight finds when the surveys of a play's hosts are taken together."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ansible_collections.labkit.lab.plugins.module_utils.preflight.report import Breakage, build_breakage
from ansible_collections.labkit.lab.plugins.module_utils.rollout.records import Survey

from .channel_tls import ChannelDecision, decide_channel_tls
from .topology import Link, Topology


class SurveyedGroup:
    """The hosts of `surveys`, which are keyed by host in the play's order."""

    def __init__(self, surveys: Mapping[str, Survey]) -> None:
        self.surveys = surveys
        self.topology = Topology({host: survey["node"] for host, survey in surveys.items()})

    def decide_channel(self, link: Link) -> ChannelDecision:
        source = self.surveys[link.source]["tls"] if link.source else None
        return decide_channel_tls(link.channel, source, self.surveys[link.replica]["tls"])

    def list_replication_names(self, source: str) -> list[str]:
        """Return the names and addresses that the certificate of `source` needs for its replicas."""
        links = (link for link in self.topology.links if link.source == source and self.decide_channel(link).is_moved)
        return sorted({link.channel["host"] for link in links})

    def list_breakages(self, host: str, timeout_seconds: int) -> list[Breakage]:
        """Return what the change on `host` would break, without the replicas that the rollout takes care of."""
        own = [breakage for breakage in self.surveys[host]["breakages"] if not self._is_handled_replica(host, breakage)]
        return [*own, *self._list_external_replicas(host), *self._list_stricter_replicas(host, timeout_seconds)]

    def is_allowed(self, host: str, breakage: Breakage) -> bool:
        return breakage["subject"] in self.surveys[host]["allow_lockout"].get(breakage["control"], [])

    def _is_handled_replica(self, source: str, breakage: Breakage) -> bool:
        if breakage["control"] != "tls" or not breakage["replica_evidence"]:
            return False
        user = breakage["subject"].rpartition("@")[0]
        links = [link for link in self.topology.links if link.source == source and link.channel["user"] == user]
        if not links or not all(self.decide_channel(link).keeps_working for link in links):
            return False
        return not breakage["has_exact_hosts"] or set(breakage["hosts"]) <= self.topology.list_replica_addresses(source)

    def _list_external_replicas(self, source: str) -> Iterator[Breakage]:
        """Yield the replicas outside the play, for each control that would make `source` differ from them."""
        survey = self.surveys[source]
        changing = {name for name, state in survey["restrictions"].items() if state["is_on"] != state["will_be_on"]}
        for control in sorted({*changing, *survey["account_creators"]}):
            for session in self.topology.list_external_replicas(source):
                reason = "is a replica outside this play, whose SQL thread may stop unless it gets the same change"
                yield {
                    **build_breakage(control, session["account"], reason, "a replication session"),
                    "hosts": [session["host"]],
                }

    def _list_stricter_replicas(self, replica: str, timeout_seconds: int) -> Iterator[Breakage]:
        """Yield the channels of `replica` that would deliver statements that it cannot apply."""
        for link in self.topology.links:
            if link.replica != replica:
                continue
            subject = f"{link.channel['host']}:{link.channel['port']}"
            for control, state in self.surveys[replica]["restrictions"].items():
                is_tightening = state["will_be_on"] and not state["is_on"]
                if link.source is None:
                    if state["is_on"] != state["will_be_on"] and link.channel["threads"]:
                        yield build_breakage(
                            control, subject, "is a source outside this play, whose statements may stop the SQL thread"
                        )
                    continue
                source_state = self.surveys[link.source]["restrictions"][control]
                is_changing = any(side["is_on"] != side["will_be_on"] for side in (state, source_state))
                backlog = link.channel["backlog_seconds"]
                if is_changing and state["will_be_on"] != source_state["will_be_on"]:
                    yield build_breakage(
                        control,
                        subject,
                        "is a source that would have another level, so its statements may stop the SQL thread",
                    )
                elif is_tightening and link.channel["threads"] and (backlog is None or backlog > timeout_seconds):
                    evidence = (
                        "the SQL thread is stopped" if backlog is None else f"the replica is {backlog:,} s behind"
                    )
                    yield build_breakage(
                        control, subject, "is a source whose earlier statements may stop the SQL thread", evidence
                    )
