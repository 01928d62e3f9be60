from datetime import UTC, datetime

import pytest

from labkit.cve import Store, StoreCoverage
from tests.support.cve_feeds import build_json_feed, build_product, build_record, build_xml_entry, build_xml_feed
from tests.support.manual import read_code_blocks


@pytest.fixture
def servers(load):
    load(
        build_json_feed(
            build_record(1, build_product(StartIncluding="10.5", EndExcluding="10.5.9"), score=5),
            build_record(
                2,
                build_product(StartExcluding="10.5.8", EndIncluding="10.5.10"),
                build_product(version="10.2.1"),
                score=9,
            ),
            build_record(3, build_product("oracle:mysql", StartIncluding="8.0.0", EndIncluding="8.0.33"), score=None),
            build_record(4, build_product("oracle:mysql_server", "8.0.33"), build_product("mysql:mysql", "8.0.33")),
            build_record(5, build_product("oracle:mysql_workbench")),
            build_record(6),
        )
    )


@pytest.mark.parametrize(
    ("what", "expected"),
    [
        ("mariadb:10.4.99", []),
        ("mariadb:10.5.0", [1]),
        ("MariaDB:10.5.8", [1]),
        ("mariadb:10.5.9", [2]),
        ("mariadb:10.5.10", [2]),
        ("mariadb:10.5.11", []),
        ("mariadb:10.2.1", [2]),
        ("mariadb:10.2.10", []),
        ("mariadb", [2, 1]),
        ("mysql:8.0.33", [4, 3]),
        ("mysql:8.0.34", []),
        ("cpe:/a:mariadb:mariadb:10.5.8", [1]),
        ("cpe:2.3:a:mariadb:mariadb:10.5.8:*:*:*:*:*:*:*", [1]),
        ("cpe:/a:mysql:mysql:8.0.33", [4, 3]),
        ("cpe:/a:oracle", [5, 4, 3]),
        ("cpe:2.3:*:*:mysql_workbench:1", [5]),
        ("cpe:/o:oracle:mysql_workbench", []),
        ("cpe:/a:x' OR '1'='1:mysql", []),
        ("cwe-89", [2, 6, 5, 4, 1, 3]),
    ],
)
def test_what_a_search_finds(servers, search, what, expected):
    assert list(search(what)) == expected


@pytest.mark.parametrize(
    ("flavour", "version", "found", "certain"),
    [
        ("mariadb", "10.5.8-MariaDB-log", 1, True),
        ("mariadb", "5.5.5-10.5.8-MariaDB", 1, True),
        ("mariadb", "10.5.8-MariaDB-1:10.5.8+maria~focal", 1, True),
        ("mariadb", "10.5.8-MariaDB-ubu2004-log", 1, True),
        ("mysql", "10.5.8-MariaDB", 1, True),
        ("mariadb", "10.5.8-MariaDB-0+deb11u1-log", 1, False),
        ("mariadb", "1:10.5.8-3", 1, False),
        ("mysql", "8.0.32-commercial", 3, True),
        ("mysql", "8.0.32-0ubuntu0.22.04.2", 3, False),
        ("mysql", "8.0.32-24", 3, False),
    ],
)
def test_a_server_is_matched_by_its_own_version_string(servers, flavour, version, found, certain):
    with Store.open() as store:
        [match] = store.match_server(flavour, version)
    assert (match.cve.id, match.is_certain) == (f"CVE-2020-{found:04}", certain)


def test_the_caller_can_know_of_a_distribution_build(servers):
    with Store.open() as store:
        [match] = store.match_server("mysql", "8.0.32", distribution_build=True)
        assert store.coverage() == StoreCoverage(datetime(2024, 1, 1, tzinfo=UTC), records=6, not_assessed=1)
    assert (match.status, match.caveats) == ("may be affected", ("this build may have the fix backported",))


def test_an_empty_result_is_not_called_clean(servers, cve):
    result = cve("search", "mariadb:11.4")
    assert result.stdout == ""
    assert "Not assessed: 1." in result.stderr
    assert "read as 11.4.0" in result.stderr


def test_no_store_is_not_an_empty_store(cve, db):
    assert Store.open_if_exists() is None
    assert "labkit cve import" in cve("search", "mysql:8.0.33", status=2).stderr
    assert not db.parent.exists()


@pytest.mark.parametrize(
    "what",
    [
        "postgres:16",
        "mysql:",
        "mysql:latest",
        "mysql:8.0.x",
        "cpe:/x:a:b",
        "cpe:/a",
        "cpe:/a:a:b:1.*",
        "CWE-x",
        "\udcff",
    ],
)
def test_a_bad_query_is_refused(servers, cve, what):
    assert cve("search", what, status=2).stderr.startswith("labkit: ")


def test_conditions_become_caveats(load, search):
    def build_platform_node(platform, negate=False):
        nodes = [{"cpeMatch": [build_product()]}, {"negate": negate, "cpeMatch": [platform]}]
        return [{"operator": "AND", "nodes": nodes}]

    condition = (
        '<lang:logical-test operator="AND"><lang:fact-ref name="cpe:/a:mariadb:mariadb:10.5.8"/></lang:logical-test>'
    )
    condition = f"<vuln:vulnerable-configuration>{condition}</vuln:vulnerable-configuration>"
    load(
        build_json_feed(
            build_record(1, configurations=build_platform_node(build_product("acme:os", vulnerable=False))),
            build_record(2, configurations=build_platform_node(build_product("acme:os"), negate=True)),
            build_record(3, build_product(version="10.5.8", rest="rc1:*:*:*:*:*:*")),
            build_record(4, build_product(EndIncluding="2021-03-03")),
            build_record(
                5, build_product(EndIncluding="2021-03-03"), build_product(version="10.5.8", rest="-:*:*:*:*:*:*")
            ),
            build_record(6, build_product(version="-")),
        ),
        build_xml_feed(
            build_xml_entry(7, "cpe:/a:mariadb:mariadb"),
            build_xml_entry(8, "cpe:/a:mariadb:mariadb:10.5.8", extra=condition),
        ),
    )
    assert {number: result["caveats"] for number, result in search("mariadb:10.5.8").items()} == {
        1: ["only in combination, for example with a:acme:os"],
        2: ["only in combination, for example without a:acme:os"],
        3: ["only where update is rc1"],
        4: ["10.5.8 cannot be compared with the range <=2021-03-03"],
        5: [],
        7: ["the XML feed names the product without its versions"],
        8: ["only in combination with another product"],
    }
    assert search("cpe:/a:acme:os") == {}
    assert search("cpe:/a:mariadb:mariadb:10.5.8:rc1")[3]["status"] == "affected"
    assert 3 not in search("cpe:/a:mariadb:mariadb:10.5.8:rc2")


def build_reported_record(*versions, vendor="Oracle Corporation", name="MySQL Server"):
    entries = [{"status": "affected"} | version for version in versions]
    return [{"affectedData": [{"vendor": vendor, "product": name, "versions": entries}]}]


@pytest.mark.parametrize(
    ("versions", "inside", "outside"),
    [
        ([{"version": "8.0.0", "lessThanOrEqual": "8.0.41"}], ["8.0.0", "8.0.41"], ["5.7.44", "8.0.42"]),
        ([{"version": "*", "lessThanOrEqual": end} for end in ("8.3.0", "8.0.36")], ["5.7.1", "8.2.0"], ["8.0.37"]),
        ([{"version": "8.0.5", "lessThan": "8.0.5"}], ["8.0.4"], ["8.0.5"]),
        ([{"version": "8.0.33 and prior"}], ["8.0.33"], ["8.0.34"]),
        ([{"version": "8.4.0-8.4.4"}], ["8.4.0", "8.4.4"], ["8.3.0", "8.4.5"]),
        ([{"version": ">= 8.4.1, < 8.4.6"}], ["8.4.1", "8.4.5"], ["8.4.0", "8.4.6"]),
        ([{"version": "9.1.0"}, {"version": "9.2.0", "status": "unaffected"}], ["9.1.0"], ["9.0.0", "9.2.0"]),
        ([{"version": "all that we tried"}], ["26.1.0"], []),
    ],
)
def test_the_reporters_ranges_stand_in_for_missing_product_data(load, search, versions, inside, outside):
    assert (
        "Not assessed: 1." in load(build_json_feed(build_record(1, affected=build_reported_record(*versions)))).stdout
    )
    statuses = {version: search(f"mysql:{version}").get(1, {}).get("status") for version in inside + outside}
    assert statuses == dict.fromkeys(inside, "may be affected") | dict.fromkeys(outside)


def test_the_reporters_ranges_apply_only_to_the_server_and_yield_to_nvd(load, search):
    everything = {"version": "*"}
    load(
        build_json_feed(
            build_record(1, affected=build_reported_record(everything, name="MySQL Workbench")),
            build_record(2, build_product("oracle:mysql", "8.0.1"), affected=build_reported_record(everything)),
            build_record(3, affected=build_reported_record(everything, vendor="MariaDB", name="server")),
            build_record(4, affected="mysql, in a shape that nobody expected"),
        )
    )
    assert (list(search("mysql:8.0.33")), list(search("mariadb:11.4.2"))) == ([], [3])


def test_the_manuals_python_example_prints_the_servers_matches(servers, capsys):
    (example,) = (text for language, text in read_code_blocks("cve.md") if language == "python")
    namespace = {}
    exec(example.replace("10.11.6", "10.5.8"), namespace)
    coverage = namespace["coverage"]
    assert (coverage.date.year, coverage.records, coverage.not_assessed) == (2024, 6, 1)
    assert "may be affected" in capsys.readouterr().out
