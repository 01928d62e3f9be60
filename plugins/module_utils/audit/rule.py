"""Audit rules: their definition, and the conversion of a check's result into a finding."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Callable, TypedDict

from ..errors import TargetError
from .context import AuditContext

SEVERITIES = ("low", "medium", "high", "critical")
_MAX_LISTED_NAMES = 10


class FindingRecord(TypedDict):
    """One rule's finding on one server, as JSON data."""

    id: str
    severity: str
    status: str  # pass, fail or unknown
    evidence: str
    fix: str
    role: str | None
    level: str | None
    subjects: list[str]


@dataclass(frozen=True)
class CheckResult:
    """The result of a rule's check. A check that cannot decide raises TargetError instead."""

    passed: bool
    evidence: str
    subjects: tuple[str, ...] = ()  # every violation; `evidence` lists only the first few


RuleCheck = Callable[[AuditContext], CheckResult]


@dataclass(frozen=True)
class RuleMetadata:
    """The description of a rule, without its check."""

    id: str
    severity: str
    fix: str
    control: str | None  # the role and level that apply the fix, as "tls: required"

    def build_finding(self, status: str, evidence: str, subjects: Iterable[str] = ()) -> FindingRecord:
        role, _unused, level = (self.control or "").partition(": ")
        return {
            "id": self.id,
            "severity": self.severity,
            "status": status,
            "evidence": evidence,
            "fix": f'{self.fix} Role labkit.lab.{role} does it, at level "{level}".' if role else self.fix,
            "role": role or None,
            "level": level or None,
            "subjects": list(subjects),
        }


@dataclass(frozen=True)
class Rule(RuleMetadata):
    check: RuleCheck

    def evaluate(self, context: AuditContext) -> FindingRecord:
        """Run the check on `context`, and return the finding.

        The status is unknown if the check raises, for example because a privilege is missing.
        """
        try:
            result = self.check(context)
        except (TargetError, OSError) as error:
            return self.build_finding("unknown", str(error))
        except Exception as error:
            return self.build_finding("unknown", f"the check could not finish: {error!r}")
        return self.build_finding("pass" if result.passed else "fail", result.evidence, result.subjects)


def define_rule(id: str, severity: str, fix: str, control: str | None = None) -> Callable[[RuleCheck], Rule]:
    """Return a decorator that makes a check into a `Rule`. `engine.RULES` collects those of each rule module."""
    return lambda check: Rule(id, severity, fix, control, check)


def fail_if_any(violations: Iterable[object], failure_prefix: str, pass_evidence: str) -> CheckResult:
    """Return a failure that lists `violations` after `failure_prefix`, or a pass with `pass_evidence` if none."""
    subjects = tuple(map(str, violations))
    return CheckResult(
        not subjects, f"{failure_prefix}: {format_name_list(subjects)}" if subjects else pass_evidence, subjects
    )


def format_name_list(names: tuple[str, ...]) -> str:
    """Join the first ten of `names` with commas, followed by the count of the rest."""
    omitted_count = len(names) - _MAX_LISTED_NAMES
    return ", ".join(names[:_MAX_LISTED_NAMES]) + (f" and {omitted_count} more" if omitted_count > 0 else "")


def check_variables(context: AuditContext, **allowed_values: tuple[str, ...]) -> CheckResult:
    """Check each global variable named in `allowed_values`, skipping those that the server lacks.

    Raise TargetError if it lacks them all.
    """
    actual = {name: context.variables[name] for name in allowed_values if name in context.variables}
    if not actual:
        raise TargetError(f"this server has no variable {' or '.join(allowed_values)}")
    disallowed = {name: value for name, value in actual.items() if value not in allowed_values[name]}
    return CheckResult(
        not disallowed, ", ".join(f"{name} is {value}" for name, value in (disallowed or actual).items())
    )
