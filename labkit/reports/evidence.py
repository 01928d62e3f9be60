"""Groups a run's proofs, so that a large matrix stays readable, and formats their byte samples as hex dumps."""

from collections import defaultdict
from dataclasses import dataclass

from labkit.analysis.run_summary import ProofResult, RunSummary
from labkit.formatting import format_option_value

_BYTES_PER_LINE = 16


@dataclass(frozen=True)
class ProofGroup:
    """Proofs with the same server, control, level, options and status. Reports show the evidence of the first."""

    control_label: str
    proofs: list[ProofResult]

    @property
    def first_proof(self) -> ProofResult:
        return self.proofs[0]

    @property
    def variants(self) -> list[str]:
        return list(dict.fromkeys(proof.variant for proof in self.proofs))

    @property
    def phases_label(self) -> str:
        return " and ".join(dict.fromkeys(proof.phase for proof in self.proofs))


@dataclass(frozen=True)
class HexDump:
    """The bytes that a proof sampled from a file or a connection."""

    proof: ProofResult
    source: str  # the file and offset, or an empty string
    lines: list[tuple[str, str]]  # (hexadecimal digits, ASCII text)


def format_control_label(control: str, level_and_options: dict[str, object]) -> str:
    """Return the name of `control` with its level and options.

    >>> format_control_label("tls", {"level": "required", "version": "1.3"})
    'tls: required, version 1.3'
    """
    options = [f"{name} {format_option_value(value)}" for name, value in level_and_options.items() if name != "level"]
    return ", ".join([f"{control}: {level_and_options['level']}", *options])


def group_proofs(run_summary: RunSummary) -> list[ProofGroup]:
    """Return the run's proofs in groups. Those that did not pass come first, and are grouped only by equal evidence."""
    variants = {variant.name: variant for variant in run_summary.header.variants}
    variant_indexes = {name: index for index, name in enumerate(variants)}
    sorted_proofs = sorted(
        run_summary.proofs,
        # The twin is not among `variants`; the index 0.5 sorts it directly after the baseline.
        key=lambda proof: (proof.status == "pass", proof.control, variant_indexes.get(proof.variant, 0.5)),
    )
    proofs_by_key: dict[tuple[str, str, str, str], list[ProofResult]] = defaultdict(list)
    for proof in sorted_proofs:
        options = variants.get(proof.variant, variants[run_summary.baseline]).controls.get(proof.control, {})
        label = format_control_label(proof.control, {**options, "level": proof.level})
        proofs_by_key[proof.server, label, proof.status, "" if proof.status == "pass" else proof.evidence].append(proof)
    groups = [ProofGroup(label, proofs) for (_, label, _, _), proofs in proofs_by_key.items()]
    servers = run_summary.header.servers
    return sorted(
        groups, key=lambda group: (group.first_proof.status == "pass", servers.index(group.first_proof.server))
    )


def build_hex_dump_sets(groups: list[ProofGroup]) -> list[list[HexDump]]:
    """Return a list of dumps for each server and control: one for each group that has a sample, the baseline's first.

    A list with only one dump is omitted, since there is nothing to compare it with.
    """
    dumps_by_control: dict[tuple[str, str], list[HexDump]] = defaultdict(list)
    for group in sorted(groups, key=lambda group: group.first_proof.status != "pass"):
        proof = group.first_proof
        sample = proof.details.get("sample") or {}
        if "hex" in sample:
            content = bytes.fromhex(sample["hex"])
            chunks = (content[start : start + _BYTES_PER_LINE] for start in range(0, len(content), _BYTES_PER_LINE))
            source = f"{sample['file']}, from byte {sample.get('offset', 0):,}" if "file" in sample else ""
            lines = [(chunk.hex(" ", -2), _decode_printable_ascii(chunk)) for chunk in chunks]
            dumps_by_control[proof.server, proof.control].append(HexDump(proof, source, lines))
    return [dumps for dumps in dumps_by_control.values() if len(dumps) > 1]


def _decode_printable_ascii(content: bytes) -> str:
    return "".join(chr(byte) if 32 <= byte < 127 else "·" for byte in content)
