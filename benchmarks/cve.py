"""Measures `labkit cve import` beside `json.load`, its peak memory, and look-ups: `python -m benchmarks.cve`.

The records are generated, with the fields and proportions of NVD's. `json.load` needs several times a file's size in
memory, so they are split into files as the yearly feeds are, and it is timed on one file at a time. `--files 1` puts
them all in one. Exits 1 if a target is missed.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import click
from tabulate import tabulate

from labkit.cve import Store, query

TIME_RATIO_TARGET = 3
MEMORY_TARGET_MB = 300
LOOKUP_TARGET_MS = 100

_TEMPLATE_COUNT = 2000
_WORDS = ("allows", "remote", "attackers", "crafted", "request", "via", "the", "component", "denial", "service", "in")
_JSON_LOAD = """
import json, sys, time
total = 0.0
for name in sys.argv[1:]:
    with open(name, encoding="utf-8") as file:
        start = time.perf_counter()
        feed = json.load(file)
        total += time.perf_counter() - start
    del feed
print(total)
"""


def _build_cpe_match(rng: random.Random, product: str) -> dict[str, Any]:
    series = f"{rng.choice((5, 8, 10, 11))}.{rng.randrange(7)}"
    release = f"{series}.{rng.randrange(40)}"
    is_range = rng.random() < 0.4
    return {
        "vulnerable": True,
        "criteria": f"cpe:2.3:a:{product}:{'*' if is_range else release}:*:*:*:*:*:*:*",
        **({"versionStartIncluding": f"{series}.0", "versionEndExcluding": release} if is_range else {}),
        "matchCriteriaId": f"{rng.getrandbits(144):036X}",
    }


def _build_template(rng: random.Random) -> str:
    """Return a record's JSON, with the placeholders @ID@ and @PRODUCT@."""
    source = {"source": "nvd@nist.gov", "type": "Primary"}
    cvss = {
        "version": "3.1",
        "vectorString": "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H",
        "baseScore": rng.randrange(10, 101) / 10,
        "baseSeverity": "HIGH",
        "attackVector": "NETWORK",
        "attackComplexity": "LOW",
        "privilegesRequired": "NONE",
        "userInteraction": "NONE",
        "scope": "UNCHANGED",
        **dict.fromkeys(("confidentialityImpact", "integrityImpact", "availabilityImpact"), "HIGH"),
    }
    metric = {**source, "cvssData": cvss, "exploitabilityScore": 3.9, "impactScore": 5.9}
    record: dict[str, Any] = {
        "id": "@ID@",
        "sourceIdentifier": "cna@example.org",
        "published": "2021-03-19T03:15:12.427",
        "lastModified": "2024-11-21T05:58:48.713",
        "vulnStatus": "Rejected" if rng.random() < 0.05 else "Analyzed",
        "cveTags": [],
        "descriptions": [
            {"lang": language, "value": " ".join(rng.choices(_WORDS, k=rng.randrange(20, 90)))}
            for language in ("en", "es")
        ],
        "metrics": {"cvssMetricV31": [metric] * rng.choice((1, 2))},
        "weaknesses": [{**source, "description": [{"lang": "en", "value": f"CWE-{rng.randrange(1, 900)}"}]}],
        "references": [
            {
                "url": f"https://example.org/advisories/{rng.getrandbits(96):x}",
                "source": "cna@example.org",
                "tags": ["Patch"],
            }
            for _ in range(rng.randrange(1, 10))
        ],
    }
    if rng.random() < 0.85:
        products = ["@PRODUCT@", *(f"vendor{rng.randrange(500)}:bundle" for _ in range(rng.choice((0, 0, 1, 3))))]
        # Most records name a few versions, and some name dozens.
        matches = [
            [_build_cpe_match(rng, name) for _ in range(min(100, int(rng.paretovariate(1.1))))] for name in products
        ]
        record["configurations"] = [{"nodes": [{"operator": "OR", "negate": False, "cpeMatch": m}]} for m in matches]
    return json.dumps({"cve": record})


def write_feeds(directory: Path, records: int, files: int) -> list[Path]:
    rng = random.Random(0)
    templates = [_build_template(rng) for _ in range(_TEMPLATE_COUNT)]
    paths = [directory / f"feed-{index}.json" for index in range(files)]
    for index, path in enumerate(paths):
        with path.open("w", encoding="utf-8") as file:
            file.write('{"format": "NVD_CVE", "version": "2.0", "vulnerabilities": [')
            for position, number in enumerate(range(index, records, files)):
                other = rng.randrange(40_000)
                product = "oracle:mysql" if other < 200 else "mariadb:mariadb" if other < 260 else f"v{other}:p{other}"
                record = rng.choice(templates).replace("@ID@", f"CVE-{2002 + index}-{number:04}")
                file.write(("," if position else "") + record.replace("@PRODUCT@", product))
            file.write("]}")
    return paths


def time_import(feeds: list[Path], store: Path) -> tuple[float, float]:
    """Return the seconds and peak megabytes of `labkit cve import`, including start-up."""
    program = "from labkit.commands import main; main()"
    arguments = [sys.executable, "-c", program, "cve", "import", "--db", str(store), *map(str, feeds)]
    start = time.perf_counter()
    process = os.posix_spawn(sys.executable, arguments, os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
    _, status, usage = os.wait4(process, 0)
    if status:
        raise click.ClickException("the import failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def time_lookup(path: Path, text: str) -> tuple[float, int]:
    """Return the median milliseconds to open the store and search for `text`, and the number of CVEs found."""
    times = []
    for _ in range(9):
        start = time.perf_counter()
        with Store.open(path) as store:
            matches = store.match_query(query.parse_query(text))
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000, len(matches)


@click.command(help=__doc__)
@click.option("--records", type=click.IntRange(1), default=300_000, show_default=True)
@click.option("--files", type=click.IntRange(1, 1000), default=10, show_default=True)
def main(records: int, files: int) -> None:
    with tempfile.TemporaryDirectory(prefix="labkit-cve-benchmark-") as directory:
        feeds, store = write_feeds(Path(directory), records, files), Path(directory) / "cve.sqlite"
        feed_bytes = sum(path.stat().st_size for path in feeds)
        parsing = float(subprocess.check_output([sys.executable, "-c", _JSON_LOAD, *feeds]))
        importing, memory = time_import(feeds, store)
        rows: list[tuple[str, float, float | None]] = [
            ("feeds, MB", feed_bytes / 1e6, None),
            ("store, MB", store.stat().st_size / 1e6, None),
            ("json.load, s", parsing, None),
            ("import, s", importing, None),
            ("import / json.load", importing / parsing, TIME_RATIO_TARGET),
            ("import's peak memory, MB", memory, MEMORY_TARGET_MB),
        ]
        for text in ("mariadb:10.5.8", "mysql:8.0.33", "cpe:/a:v300:p300"):
            milliseconds, match_count = time_lookup(store, text)
            rows.append((f"search {text} ({match_count} found), ms", milliseconds, LOOKUP_TARGET_MS))
    table = [(*row, "" if row[2] is None else "met" if row[1] <= row[2] else "MISSED") for row in rows]
    click.echo(tabulate(table, headers=(f"{records:,} records", "measured", "at most", ""), floatfmt=".2f"))
    sys.exit(any(row[-1] == "MISSED" for row in table))


if __name__ == "__main__":
    main()
