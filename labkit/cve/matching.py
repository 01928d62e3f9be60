"""Matches a record's criteria against a requested version and edition."""

from collections.abc import Iterable

from labkit.cve import cpe, versions
from labkit.cve.cpe import ANY, NOT_APPLICABLE, Cpe
from labkit.cve.model import Criterion

Caveats = tuple[str, ...]

_FIRST_QUALIFIER = Cpe._fields.index("update")


class CriteriaMatcher:
    """Matches criteria against one CPE. A result is None if they do not apply, else its caveats, which may be empty."""

    def __init__(self, requested: Cpe) -> None:
        self._requested = requested
        # Records of one product repeat the same few criteria.
        self._cached_matches: dict[Criterion, Caveats | None] = {}

    def find_best_match(self, criteria: Iterable[Criterion]) -> Caveats | None:
        """Return the caveats of the matching criterion that has the fewest, or None if none of `criteria` matches."""
        best = None
        for criterion in criteria:
            if criterion not in self._cached_matches:
                self._cached_matches[criterion] = self._match_criterion(criterion)
            caveats = self._cached_matches[criterion]
            if caveats is not None and (best is None or len(caveats) < len(best)):
                best = caveats
        return best

    def _match_criterion(self, criterion: Criterion) -> Caveats | None:
        declared = cpe.parse_cpe(criterion.cpe)
        caveats = self._match_version(declared.version, versions.list_bounds(criterion))
        if caveats is None:
            return None
        for index in range(_FIRST_QUALIFIER, len(declared)):
            required, requested = declared[index], self._requested[index]
            if required in (ANY, requested):
                continue
            if requested != ANY:
                return None
            if required != NOT_APPLICABLE:
                caveats += (f"only where {Cpe._fields[index]} is {required}",)
        return (*caveats, criterion.caveat) if criterion.caveat else caveats

    def _match_version(self, declared: str, bounds: list[tuple[str, str]]) -> Caveats | None:
        requested = self._requested.version
        if requested == ANY or (declared == ANY and not bounds):
            return ()
        if requested == NOT_APPLICABLE or (declared == NOT_APPLICABLE and not bounds):
            return () if declared == requested else None
        if declared not in (ANY, NOT_APPLICABLE) and versions.get_sort_key(declared) != versions.get_sort_key(
            requested
        ):
            return None
        is_in_range = versions.is_within_bounds(requested, bounds)
        if is_in_range is None:
            return (f"{requested} cannot be compared with the range {' '.join(map(''.join, bounds))}",)
        return () if is_in_range else None
