"""One run in which most workloads fail or do unequal work. The others must still get their numbers."""

import pytest

CIPHER = "(SELECT VARIABLE_VALUE FROM information_schema.SESSION_STATUS WHERE VARIABLE_NAME = 'SSL_CIPHER')"
CONNECT = "function thread_init() connection = sysbench.sql.driver():connect() end\n"
FILES = {
    "rows.sql": "CREATE TABLE t (a INT PRIMARY KEY) SELECT seq AS a FROM seq_1_to_2000;",
    "unequal.sql": f"SET @last = IF({CIPHER} = '', 10, 2000);\nSELECT SUM(a) FROM t WHERE a <= @last;",
    "typo.sql": "SELECT a FROM t;\nSELECT b FROM t;",
    "unloadable.sql": "INSERT INTO absent VALUES (1);",
    "unused.sql": "SELECT 1",
    "unstartable.lua": """sysbench.cmdline.options = {password = {"", ""}, tokens = {"", 0}, no_pass = {"", true}}
    function thread_init()
        assert(sysbench.opt.tokens == 987654321 and sysbench.opt.no_pass == false)
        assert(not io.open("/proc/self/cmdline"):read("*a"):find(sysbench.opt.password, 1, true))
        error("cannot start with " .. sysbench.opt.password)
    end
    function event() end""",
    "plaintext.lua": f"""{CONNECT}function event() assert(connection:query_row("SELECT {CIPHER} = ''") == "1") end""",
    "random.lua": CONNECT
    + """function event()
        if not has_drawn then
            local file = io.open(os.getenv("DRAWS_FILE"), "a")
            file:write(math.random(1e9) .. "\\n")
            has_drawn = file:close()
        end
        connection:query("SELECT 1")
    end""",
}
MATRIX = """
variants: {baseline: {}, tls: {tls: required}}
workloads:
  - {name: sql, load: rows.sql, queries: unequal.sql, threads: 1}
  - {name: sql, load: rows.sql, queries: typo.sql, threads: 1}
  - {name: sql, load: unloadable.sql, queries: unused.sql, threads: 1}
  - {name: lua, script: unstartable.lua, threads: 1, options: {password: hunter 2, tokens: 987654321, no_pass: false}}
  - {name: lua, script: plaintext.lua, threads: 1}
  - {name: lua, script: random.lua, threads: 1}
settings: {innodb_log_file_size: 4M, innodb_buffer_pool_size: 8M}
time_limit: 1s
"""


@pytest.fixture(scope="module")
def outcome(module_labkit):
    for name, text in FILES.items():
        (module_labkit.directory / name).write_text(text)
    return module_labkit.run_matrix(MATRIX, DRAWS_FILE=str(module_labkit.directory / "draws"))


def test_only_the_valid_workload_gets_a_number(outcome):
    assert {result["params"].get("script") for result in outcome.report["results"]} == {"random.lua"}, outcome.stdout
    assert outcome.status == 1


@pytest.mark.parametrize(
    ("reason", "variant"),
    [
        ("They did not do the same work", "tls"),
        ("typo.sql:2: error 1054", None),
        ("unloadable.sql:1: error 1146", None),
        ("cannot start with (hidden)", "baseline"),
        ("assertion failed", "tls"),
    ],
)
def test_each_fault_is_reported_with_its_cause(outcome, reason, variant):
    variants = {failure["variant"] for failure in outcome.report["failures"] if reason in failure["reason"]}
    assert variant in variants if variant else variants, outcome.stdout
    assert reason in " ".join(outcome.stdout.split())


def test_a_secret_option_is_in_no_output_or_stored_file(outcome):
    texts = [outcome.stdout, *(path.read_text() for path in outcome.directory.rglob("*") if path.is_file())]
    assert not [text for text in texts if "hunter 2" in text]


def test_math_random_is_the_same_for_every_variant_and_new_in_every_block(outcome, module_labkit):
    draws = (module_labkit.directory / "draws").read_text().split()
    block_draws = draws[1:]  # the first is the pilot block's
    assert len(set(block_draws)) == outcome.report["results"][0]["blocks"] == len(block_draws) / 3


def test_resume_refuses_an_edited_script_or_dump(outcome, module_labkit):
    for name in ("random.lua", "rows.sql"):
        (module_labkit.directory / name).write_text(FILES[name] + "\n-- edited")
        process = module_labkit("matrix", "run", "--out", outcome.directory, "--resume")
        (module_labkit.directory / name).write_text(FILES[name])
        assert (process.returncode, f"{name} has changed since" in process.stderr) == (2, True), process.stderr
