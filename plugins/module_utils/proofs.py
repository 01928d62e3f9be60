"""The frame of every proof module: checks that combine to pass, fail or unknown, with their evidence."""

from __future__ import annotations

from collections.abc import Container
from typing import Any, Callable, TypedDict

from .database.option_strength import list_weakened_options, read_server_options
from .module import SERVER_OPTION_SPEC, Arguments, Result, run_module
from .server import Server
from .system.rpc import LoadHostUnreachableError


class ProofOutcome(TypedDict):
    """The fact `CONTROL_proof`, without its key `level`."""

    status: str  # pass, fail or unknown
    evidence: str
    details: dict[str, Any]


class Proof:
    """The checks that one probe has recorded. `details` holds further JSON data for the report.

    Outside controls call `expect`, `cannot_tell` and `tell_reader`, so those names and their parameters are fixed.
    """

    def __init__(self) -> None:
        self.details: dict[str, Any] = {}
        self._evidence_by_status: dict[str, list[str]] = {"fail": [], "unknown": [], "pass": []}

    def expect(self, holds: bool, seen: str) -> None:
        """Record the observation `seen`. If `holds` is false, the level forbids it and the proof fails."""
        self._evidence_by_status["pass" if holds else "fail"].append(seen)

    def add_evidence(self, evidence: str) -> None:
        """Record `evidence` as a passed check."""
        self._evidence_by_status["pass"].append(evidence)

    def tell_reader(self, sentence: str) -> None:
        """Add `sentence`, a limitation of the control, to the notes under the report's table."""
        self.details.setdefault("notes", []).append(sentence)

    def cannot_tell(self, why: str) -> None:
        """Make the status unknown for the reason `why`, unless a check fails."""
        self._evidence_by_status["unknown"].append(why)

    def build_outcome(self) -> ProofOutcome:
        """Return the worst recorded status with its evidence. With no checks the status is unknown."""
        status = next((status for status, evidence in self._evidence_by_status.items() if evidence), "unknown")
        return {"status": status, "evidence": "; ".join(self._evidence_by_status[status]), "details": self.details}


def expect_options(proof: Proof, server: Server, *file_names: str, tunable: Container[str] = ()) -> None:
    """Fail `proof` for each option in a control's `file_names` that is weaker in the running `server`.

    The options named in `tunable` are not compared.
    """
    options = read_server_options(server.option_dir / name for name in file_names)
    with server.admin() as admin:
        weakened_options = list_weakened_options(
            admin, {name: options[name] for name in options if name not in tunable}
        )
    for description in weakened_options:
        proof.expect(False, description)


def run_proof(control: str, spec: Arguments, probe: Callable[[Proof, Server, Arguments], None]) -> None:
    """Run the proof module of the per-server `control`, by calling `probe(proof, server, arguments)`.

    `spec` is the argument spec of the module's options other than `server` and `level`.
    """

    def run_task(arguments: Arguments, _check_mode: bool) -> Result:
        server = arguments["server"]
        return build_proof_result(
            control, arguments["level"], lambda proof: probe(proof, Server.from_fact(server), arguments)
        )

    run_module({"server": SERVER_OPTION_SPEC, "level": {"required": True}, **spec}, run_task, supports_check_mode=False)


def run_host_proof(
    control: str,
    spec: Arguments,
    format_level: Callable[[Any], str],
    probe: Callable[[Proof, Server | None, Arguments], None],
) -> None:
    """Run the proof module of the host-wide `control`. Unlike in `run_proof`, the option `server` may be null.

    `spec` is the module's whole argument spec, with `server` and `level`. `format_level` names the level in the result.
    """

    def run_task(arguments: Arguments, _check_mode: bool) -> Result:
        server = Server.from_fact(arguments["server"]) if arguments["server"] else None
        return build_proof_result(
            control, format_level(arguments["level"]), lambda proof: probe(proof, server, arguments)
        )

    run_module(spec, run_task, supports_check_mode=False)


def build_proof_result(control: str, level: str, probe: Callable[[Proof], None]) -> Result:
    """Call `probe`, and return a module result that sets the fact `CONTROL_proof`."""
    return {"changed": False, "ansible_facts": {f"{control}_proof": {"level": level, **run_probe(probe)}}}


def run_probe(probe: Callable[[Proof], None]) -> ProofOutcome:
    """Call `probe` with a new proof, and return the outcome. An exception makes it unknown.

    Only LoadHostUnreachableError propagates and fails the task: like a lost machine, it says nothing about the control.
    """
    proof = Proof()
    try:
        probe(proof)
    except LoadHostUnreachableError:
        raise
    except Exception as error:
        proof.cannot_tell(f"the probe could not finish: {error}")
    return proof.build_outcome()
