"""Turning literals into parameters: their distributions, the links between them, new keys, and secrets."""

import random
from collections import Counter

import pytest

from labkit.query_logs.keys import TableSchema
from tests.support.synthetic_logs import import_statements


def compute_probability(source, predicate):
    """Return the probability that an integer from `source`, a parsed source or a literal, meets `predicate`."""
    if isinstance(source, str):
        return predicate(int(source))
    if source["kind"] == "int":
        values = range(source["low"], source["high"] + 1, source.get("step", 1))
        return sum(map(predicate, values)) / len(values)
    weights = source.get("weights", [1] * len(source["literals"]))
    pairs = zip(source["literals"], weights, strict=True)
    return sum(weight * compute_probability(item, predicate) for item, weight in pairs) / sum(weights)


def import_keys(tmp_path, keys):
    return import_statements(tmp_path, [f"SELECT a FROM t WHERE id = {key}" for key in keys]).get_source("t_id")


def test_import_makes_no_key_hot_that_was_not(tmp_path):
    rng = random.Random(1)
    source = import_keys(tmp_path, [rng.randint(1, 1_000_000) for _ in range(500)])
    assert (source["kind"], source["low"] < 20_000, source["high"] > 980_000) == ("int", True, True)


@pytest.mark.parametrize(
    "draw_key",
    [
        lambda rng: min(50_000, int(rng.paretovariate(0.5))),
        lambda rng: 777 if rng.random() < 0.02 else rng.randint(1, 50_000),
        lambda rng: rng.choice([rng.randint(1, 100), rng.randint(40_000, 50_000)]),
        lambda rng: rng.choice([200, 200, 404, 777]),
        lambda rng: 1 + 3 * rng.randrange(9000),
    ],
)
def test_import_keeps_the_distribution_of_integers(tmp_path, draw_key):
    rng = random.Random(2)
    keys = [draw_key(rng) for _ in range(5000)]
    source = import_keys(tmp_path, keys)
    for predicate in (lambda key: key == 1, lambda key: key == 777, lambda key: 100 < key < 30_000):
        assert compute_probability(source, predicate) == pytest.approx(
            sum(map(predicate, keys)) / 5000, rel=0.1, abs=0.004
        )
    assert compute_probability(source, lambda key: key % 3 == 1) == pytest.approx(
        sum(key % 3 == 1 for key in keys) / 5000, abs=0.03
    )


def test_import_keeps_strings_and_sparse_keys_with_their_frequencies(tmp_path):
    keys = ["'a''b'"] * 6 + ["'c\\n'"] * 2 + ["1234567890123456789", "'\udcff'"]
    source = import_keys(tmp_path, keys)
    expected = Counter([*keys[:-1], "X'ff'"])
    assert dict(zip(source["literals"], source["weights"], strict=True)) == expected


def test_import_replaces_long_strings_with_text_of_their_length(tmp_path):
    assert import_keys(tmp_path, [f"'{'a' * 5120}'", f"X'{'ff' * 5150}'"]) == {"kind": "text", "length": 5100}


def test_import_keeps_the_values_of_one_statements_filters_together(tmp_path):
    imported = import_statements(
        tmp_path,
        [
            f"SELECT a FROM t WHERE shop = {index % 2} AND id BETWEEN {index} AND {index + 9} OR b = {index} LIMIT 5"
            for index in range(2, 5)
        ],
    )
    assert list(imported.events) == ["SELECT A FROM T WHERE SHOP = ? AND ID BETWEEN ? AND ? OR B = ? LIMIT 5"]
    assert imported.list_names() == [["t_shop", "t_id", "t_id_end", "t_id"]]
    assert imported.get_source("(t_shop,t_id)")["literals"] == ["0", "2", "1", "3", "0", "4"]
    assert imported.get_source("t_id_end") == {"kind": "offset", "name": "t_id", "amount": 9}


def list_order_statements(index):
    return [
        "BEGIN",
        f"SELECT stock FROM products WHERE id = {index * 7 % 31} FOR UPDATE",
        "INSERT INTO orders (id, customer_id, code, state) "
        f"VALUES ({1000 + index}, {index * 3 + 90}, 'AB-{index:04}', 'new')",
        f"INSERT INTO items VALUES ({1000 + index}, 1, {index * 7 % 31}), ({1000 + index}, 2, {50 + index})",
        "COMMIT",
    ]


def test_import_links_the_statements_of_a_transaction_and_generates_new_keys(tmp_path):
    imported = import_statements(tmp_path, [sql for index in range(1, 30) for sql in list_order_statements(index)])
    (product,), (order, customer, code), items = imported.list_names()
    assert (items.count(order), items.count(product)) == (2, 1)
    assert imported.get_source(order) == {"kind": "serial", "start": 1030}
    assert imported.get_source(code) == {"kind": "pattern", "template": "'ff-ffff'"}
    assert imported.get_source(customer) == {"kind": "int", "low": 93, "high": 177, "step": 3}
    assert imported.queries.retries_data_errors


def test_import_takes_keys_and_their_maximum_from_the_schema(tmp_path):
    schema = TableSchema(["shop", "number", "note"], [["shop", "number"]], {"shop"}, None, {"number": 500})
    statements = [f"INSERT INTO t VALUES ({index}, 7, 'note {index}')" for index in range(1, 20)]
    imported = import_statements(tmp_path, statements, schemas={("", "t"): schema})
    assert [imported.get_source(name)["kind"] for name in imported.list_names()[0]] == ["int", "serial", "choice"]
    assert imported.get_source("new_t_number")["start"] == 501


def test_import_reinserts_the_key_that_a_transaction_has_deleted(tmp_path):
    statements = "BEGIN; DELETE FROM t WHERE id = {0}; INSERT INTO t (id) VALUES ({0}); COMMIT"
    imported = import_statements(tmp_path, [statements.format(key) for key in range(1, 50)])
    assert imported.list_names() == [["t_id"], ["t_id"]]
    assert imported.get_source("t_id") == {"kind": "int", "low": 1, "high": 49}


def test_import_reinserts_a_deleted_key_that_an_earlier_statement_has_by_chance(tmp_path):
    transaction = (
        "BEGIN; SELECT a FROM t WHERE id = 5; DELETE FROM t WHERE id = 5; INSERT INTO t (id) VALUES (5); COMMIT"
    )
    assert "serial" not in import_statements(tmp_path, [transaction]).text


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE USER a IDENTIFIED BY 'hunter2'",
        "GRANT ALL ON *.* TO a IDENTIFIED BY 'hunter2'",
        "SET PASSWORD = 'hunter2'",
        "SET PASSWORD FOR a = PASSWORD('hunter2')",
        "SET GLOBAL wsrep_sst_auth = 'a:hunter2'",
        "SET SESSION s3_secret_key = 'hunter2'",
        "SET STATEMENT a = 1 FOR SET PASSWORD = 'hunter2'",
        "CHANGE MASTER TO MASTER_PASSWORD = 'hunter2'",
        "/*!50000 ALTER USER a IDENTIFIED BY 'hunter2' */",
        "SELECT 1 /* hunter2 */ /*! , 'hunter2' */",
        "UPDATE mysql.user SET x = 'hunter2'",
        "SELECT id FROM t WHERE name = 'ann' AND `t`.`Password` = 'hunter2'",
        "SELECT id FROM t WHERE 'hunter2' = t.pwd",
        "SELECT id FROM t WHERE password IN ('a', 'hunter2')",
        "SELECT id FROM t WHERE pin = 4711",
        "SELECT id FROM t WHERE h = SHA2(CONCAT(salt_value, 'hunter2'), 256)",
        "SELECT id FROM t WHERE password = CONCAT(prefix, 'hunter2')",
        "SELECT AES_DECRYPT(card, 'hunter2') FROM t",
        "UPDATE t SET user_pass = 'hunter2' WHERE id = 1",
        "UPDATE t SET passwordHash = 0x68756e74657232 WHERE id = 1",
        "INSERT INTO t (name, api_token) VALUES ('a', 'x'), ('b', 'hunter2')",
        "INSERT INTO t (name, password) VALUES ('a', DEFAULT), ('b', 'hunter2')",
        "INSERT INTO t (name, password) SELECT name, 'hunter2' FROM u",
        "INSERT INTO t SET name = 'a', password = 'hunter2'",
        "INSERT INTO t (a) VALUES (1) ON DUPLICATE KEY UPDATE password = 'hunter2'",
        "INSERT INTO users VALUES (1, 'ann', 'hunter2')",
        "INSERT INTO options VALUES ('smtp_password', 'hunter2')",
        "UPDATE options SET value = 'hunter2' WHERE name = 'smtp_password'",
        """INSERT INTO t (body) VALUES ('{"password": "hunter2"}')""",
        "INSERT INTO t (url) VALUES ('mysql://app:hunter2@db.example.org')",
        "CALL log_in_user('ann', 'hunter2')",
        "SET @password = 'hunter2'; SELECT f(@password)",
        "SET @a = 'hunter2'; SELECT AES_ENCRYPT(b, @a) FROM t",
        "BEGIN; DO a; SET @key = SHA2('hunter2', 512); COMMIT",
        "BEGIN; SELECT a FROM t WHERE password = 'hunter2'; INSERT INTO attempts (typed) VALUES ('hunter2'); COMMIT",
        "SELECT 'hunter2",
        "UPDATE t SET c = JSON_SET(c, '$.password', 'hunter2')",
        "UPDATE meta SET meta_value = 'hunter2', at = 'a' WHERE user_id = 1 AND meta_key = 'smtp_password'",
        "INSERT INTO settings (name, type, value) VALUES ('smtp_password', 'string', 'hunter2')",
        """INSERT INTO t (body) VALUES ('{\\"password_digest\\":\\"hunter2\\"}'), ('s:4:"pass";s:7:"hunter2";')""",
        "UPDATE t SET PasswordValue = 'hunter2', passcode = 4711, password_bcrypt = 'hunter2x'",
    ],
)
def test_import_writes_no_password(tmp_path, statement):
    imported = import_statements(tmp_path, [statement, "SELECT 'visible'"])
    assert "visible" in imported.text
    assert not any(secret in imported.text + imported.summary for secret in ("hunter2", "68756e74657232", "4711"))


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE users SET password_changed_at = '2026-01-01', passenger = 'a', h = SHA2(b, 256) WHERE id = 5",
        "INSERT INTO events (action, place, at) VALUES ('reset_password', 'home', '2026-01-01 10:00:00')",
        "SELECT a FROM posts WHERE post_password = '' AND token IS NULL AND access_token.scope = 'read'",
    ],
)
def test_import_keeps_values_that_only_resemble_secrets(tmp_path, statement):
    assert statement in import_statements(tmp_path, [statement]).text


def test_import_replaces_only_the_values_of_a_column_that_hold_a_secret(tmp_path):
    bodies = ["'first'", "'second'", f"'password: hunter2{'.' * 100}'"]
    imported = import_statements(tmp_path, [f"UPDATE t SET body = {body}" for body in bodies])
    *kept, replacement = imported.get_source("t_body")["literals"]
    assert (kept, len(replacement) > 80, "hunter2" in replacement) == (bodies[:2], True, False)


@pytest.mark.parametrize(
    ("key", "source"),
    [
        ("x'{:032x}'", {"kind": "pattern", "template": f"X'{'f' * 32}'"}),
        ("UUID_TO_BIN('a{:07x}-0000', 1)", {"kind": "pattern", "template": "'ffffffff-ffff'"}),
        ("7{:018}", {"kind": "pattern", "template": "7" + "0" * 18}),
        ("'{}'", {"kind": "serial", "start": 20}),
    ],
)
def test_import_generates_keys_of_each_type(tmp_path, key, source):
    statements = [f"INSERT INTO t (a, id) VALUES (1, {key.format(index)})" for index in range(1, 20)]
    assert import_statements(tmp_path, statements).get_source("new_t_id") == source


@pytest.mark.parametrize(("max_key", "kind"), [(99, "serial"), (500, "int")])
def test_import_gives_an_upsert_new_keys_only_if_the_data_lacks_the_logged_ones(tmp_path, max_key, kind):
    schemas = {("", "t"): TableSchema(["id"], [["id"]], max_values={"id": max_key})}
    imported = import_statements(
        tmp_path, [f"REPLACE INTO t VALUES ({key})" for key in range(100, 120)], schemas=schemas
    )
    assert imported.get_source(imported.list_names()[0][0])["kind"] == kind


def test_import_gives_child_rows_the_id_that_their_transaction_generated(tmp_path):
    statements = (
        "BEGIN; INSERT INTO orders (user_id) VALUES ({1}); INSERT INTO items (order_id, user_id) VALUES ({0}, {1}); "
        "UPDATE orders SET state = 'paid' WHERE id = {0}; COMMIT"
    )
    imported = import_statements(tmp_path, [statements.format(5000 + index, index * 7 % 11) for index in range(30)])
    assert imported.list_names() == [["orders_user_id"], ["inserted_id", "orders_user_id"], ["inserted_id"]]
    assert imported.get_source("inserted_id") == {"kind": "inserted_id", "position": 2}


def test_import_shares_a_key_with_a_later_statement_that_has_a_further_filter(tmp_path):
    statements = "BEGIN; SELECT a FROM t WHERE id = {0}; DELETE FROM u WHERE t = {0} AND kind = {1}; COMMIT"
    imported = import_statements(tmp_path, [statements.format(100 + index, index % 3) for index in range(30)])
    assert imported.list_names() == [["u_t"], ["u_t", "u_kind"]]
