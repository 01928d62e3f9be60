"""The work of one rollout on the hosts that replication connects, once their files are staged."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ansible_collections.labkit.lab.plugins.module_utils.rollout.records import ApplyResult, ChannelPlan, Status

from .channel_tls import build_channel_tls
from .group import SurveyedGroup
from .topology import Link


class Schedule:
    """`statuses` has the hosts of one topology in `group`. `pending_hosts` lack a permission that they need."""

    def __init__(
        self, group: SurveyedGroup, statuses: Mapping[str, Status], pending_hosts: Sequence[str], timeout_seconds: int
    ) -> None:
        self._group, self._statuses, self._timeout_seconds = group, statuses, timeout_seconds
        self._links = [link for link in group.topology.links if link.replica in statuses]
        # Restarting only some of the hosts could leave a replica stricter than its source, or locked out of it.
        self.pending_hosts, self.may_restart = pending_hosts, not pending_hosts
        # Replicas go first, so that a failed verification costs the source no restart. But a replica must not become
        # stricter than its source: it would reject statements that the source has accepted.
        self._is_source_first = any(map(self._is_tightening, statuses))
        self.order = group.topology.order_hosts(list(statuses), is_source_first=self._is_source_first)

    @property
    def has_work(self) -> bool:
        return any(
            status["must_reload"]
            or status["changes"]
            or status["has_journal"]
            or (self.may_restart and status["restart_reasons"])
            or self.describe_channel_changes(host)
            for host, status in self._statuses.items()
        )

    def describe_channel_changes(self, host: str) -> list[str]:
        descriptions = []
        for link in self._links:
            if link.replica == host:
                plan, channel = self._plan_channel(link), link.channel
                source = f"{channel['host']}:{channel['port']}"
                if plan["restores_tls"]:
                    descriptions.append(f"restore the earlier TLS options of the channel from {source}")
                elif plan["tls"] and (plan["tls"] != channel["tls"] or plan["ca_text"] != channel["ca_text"]):
                    descriptions.append(f"set the channel from {source} to verified TLS")
        return descriptions

    def plan_catch_up(self, host: str, results: Mapping[str, ApplyResult]) -> list[ChannelPlan]:
        """Return the plans that bring `host` to where its sources got their new options, if it is to become stricter.

        `results` has the hosts that have had their turn.
        """
        plans = []
        for link in self._links:
            backlog = link.channel["backlog_seconds"]
            if (
                link.replica == host
                and link.source
                and link.source in results
                and self._is_tightening(host)
                and self.may_restart
            ):
                plan = self._plan_channel(link)
                plan["position"] = results[link.source]["restart_position"]
                # A longer backlog is in the allowed lockouts, or the preflight would have stopped the rollout.
                plan["must_apply"] = backlog is not None and backlog <= self._timeout_seconds
                plans += [plan] if plan["must_apply"] else []
        return plans

    def plan_reconnect(self, host: str, results: Mapping[str, ApplyResult]) -> list[ChannelPlan]:
        """Return the final plans of the channels of `host`, which must receive all that their sources had written."""
        plans = []
        for link in self._links:
            if link.replica == host:
                plans.append(self._plan_channel(link))
                plans[-1]["position"] = (
                    results[link.source]["position"] if link.source and link.source in results else None
                )
        return plans

    def _plan_channel(self, link: Link) -> ChannelPlan:
        plan = build_reconnect_plan(link)
        decision = self._group.decide_channel(link)
        if self.may_restart and link.source:
            plan["restores_tls"] = decision.is_restored
            allowed_accounts = self._group.surveys[link.source]["allow_lockout"].get("tls", [])
            if not decision.keeps_working and link.channel["user"] in (
                name.rpartition("@")[0] for name in allowed_accounts
            ):
                plan["must_connect"] = False
            if decision.is_moved:
                plan["tls"] = build_channel_tls(link.channel, decision, self._statuses[link.replica])
                plan["ca_text"] = self._statuses[link.source]["trusted"]
        return plan

    def _is_tightening(self, host: str) -> bool:
        """Return whether `host` is to reject more statements. A longer minimum password counts, a new key does not."""
        restrictions = self._group.surveys[host]["restrictions"]
        encryption, hardening = restrictions["encryption"], restrictions["hardening"]
        return (encryption["will_be_on"] and not encryption["is_on"]) or (
            hardening["will_be_on"] and "hardening" in self._statuses[host]["changed_controls"]
        )


def build_reconnect_plan(link: Link) -> ChannelPlan:
    """Return the plan that only makes the channel of `link` reconnect."""
    return ChannelPlan(
        name=link.channel["name"],
        tls=None,
        ca_text="",
        restores_tls=False,
        threads=link.channel["threads"],
        must_connect=link.channel["is_connected"],
        position=None,
        must_apply=False,
    )
