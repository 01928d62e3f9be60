"""Writes a sample of literals as a value source of a queries file, with the same distribution."""

import math
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise

from labkit.query_logs.lexer import decode_string, format_printable_literal
from labkit.query_logs.sample import reduce_weights
from labkit.query_logs.templates import Row

INTEGER = re.compile(r"0|-?[1-9]\d{0,14}")
_MIN_REPLACED_LENGTH = 4096
_MIN_RANGE_VALUES = 8  # fewer distinct values may be codes, between which nothing is valid
_MAX_DENSE_INTEGER = 2**32  # larger keys are not counted up from 1, so most numbers between two of them have no row
_MAX_DEVIATION = 1.8  # of the Kolmogorov-Smirnov statistic, which a uniform sample exceeds once in 300


def format_source(literals: Sequence[str], max_length: int, rng: random.Random) -> str:
    """Return a source of about `max_length` characters at most. Integers become ranges, so unseen keys occur too.

    >>> format_source([*map(str, range(1, 101)), *["500"] * 50], 1000, random.Random())
    'choice(int(1, 100) * 2, 500)'
    """
    # A rare value that occurs twice in a row is one transaction using it again, and not a hot key.
    all_counts = Counter(literals)
    counts = Counter(
        _replace_long_string(literal)
        for previous, literal in pairwise(["", *literals])
        if literal != previous or all_counts[literal] > len(literals) / 100
    )
    integers = {int(literal): count for literal, count in counts.items() if INTEGER.fullmatch(literal)}
    weights: dict[str, float] = {
        format_printable_literal(literal): count for literal, count in counts.items() if not INTEGER.fullmatch(literal)
    }
    weights |= _fit_ranges(integers)
    if len(weights) == 1 and (only_item := next(iter(weights))).startswith(("int(", "text(")):
        return only_item
    return _format_choice(weights, max_length, rng)


def format_rows_source(rows: Iterable[Row], max_length: int, rng: random.Random) -> str:
    """Return a choice among `rows` of literals, which keeps their columns together."""
    counts = Counter(rows)
    weights = {f"({', '.join(format_printable_literal(str(value)) for value in row)})": n for row, n in counts.items()}
    return _format_choice(weights, max_length, rng)


def format_list_source(lists: Sequence[Sequence[str]], max_length: int, rng: random.Random) -> str:
    lengths = format_source([str(min(len(items), 99_999)) for items in lists], max_length, rng)
    return f"list({lengths}, {format_source([item for items in lists for item in items], max_length, rng)})"


def format_weight(weight: float) -> str:
    return f"{max(weight, 0.001):.3f}".rstrip("0").rstrip(".")


def _replace_long_string(literal: str) -> str:
    """Return `literal` or, if it is long and not JSON, a source of random text with its length to two digits."""
    if len(literal) < _MIN_REPLACED_LENGTH or re.match(r"['\"]\s*[\[{]", literal):
        return literal
    length = len(decode_string(literal)) if literal[-1] in "'\"" else len(literal)
    length //= 2 if literal[0] in "xX0" else 1
    unit = 10 ** (len(str(length)) - 2)
    return f"text({length // unit * unit})"


def _format_choice(weights: Mapping[str, float], max_length: int, rng: random.Random) -> str:
    mean_length = sum(len(item) + 2 for item in weights) / len(weights)
    kept = reduce_weights(weights, max(2, int(max_length / mean_length)), rng)
    unit = min(kept.values())
    items = (item if weight == unit else f"{item} * {format_weight(weight / unit)}" for item, weight in kept.items())
    return f"choice({', '.join(items)})"


def _fit_ranges(counts: Mapping[int, int]) -> dict[str, float]:
    """Return ranges and single values with their weights, which `counts` by value are a plausible sample of."""
    values = sorted(counts)
    totals = [0, *accumulate(counts[value] for value in values)]
    weights: dict[str, float] = {}
    for start, stop, step in _split_into_uniform_runs(values, totals):
        low, high = values[start], values[stop - 1]
        item = str(low) if low == high else f"int({low}, {high})" if step == 1 else f"int({low}, {high}, {step})"
        weights[item] = totals[stop] - totals[start]
    return weights


def _split_into_uniform_runs(values: list[int], totals: list[int]) -> Iterator[tuple[int, int, int]]:
    """Yield (start, stop, step) for consecutive runs of the sorted `values`, whose cumulative counts are `totals`."""
    pending = [(0, len(values))] if values else []
    while pending:
        start, stop = pending.pop()
        if stop - start < _MIN_RANGE_VALUES:
            yield from ((index, index + 1, 1) for index in range(start, stop))
            continue
        step = math.gcd(*(values[index] - values[start] for index in range(start, stop)))
        split = _find_deviation(values[start:stop], totals[start : stop + 1], step)
        if split is None:
            yield start, stop, step
        else:
            runs = [(start + split + 1, stop), (start + split, start + split + 1), (start, start + split)]
            pending += [run for run in runs if run[0] < run[1]]


def _find_deviation(values: list[int], totals: list[int], step: int) -> int | None:
    """Return the index at which `values` deviate most from a uniform sample with `step`, or None if they do not."""
    count, possible_count = totals[-1] - totals[0], (values[-1] - values[0]) // step + 1
    middle = len(values) // 2
    if max(abs(values[0]), abs(values[-1])) > _MAX_DENSE_INTEGER and possible_count > 100 * len(values):
        return middle
    mean = count / possible_count
    peak = max(range(len(values)), key=lambda index: (totals[index + 1] - totals[index], -abs(index - middle)))
    # The bound is a Poisson count that hardly any of the possible values exceeds.
    peak_count = totals[peak + 1] - totals[peak]
    log_chance = peak_count * math.log(mean) - mean - math.lgamma(peak_count + 1) + math.log(possible_count)
    if peak_count > mean + 1 and log_chance < math.log(1e-4):
        return peak
    deviations = [
        max(
            abs(totals[index] - totals[0] - (value - values[0]) / step * mean),
            abs(totals[index + 1] - totals[0] - ((value - values[0]) / step + 1) * mean),
        )
        for index, value in enumerate(values)
    ]
    largest = max(deviations)
    return deviations.index(largest) if largest > _MAX_DEVIATION * math.sqrt(count) else None
