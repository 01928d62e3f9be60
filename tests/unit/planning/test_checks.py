"""`labkit matrix plan` rejects a matrix that would otherwise fail only after set-up."""

import lzma

import pytest

from tests.support.certificates import PEM, issue_certificate, serialize_key

TLS_MATRIX = "variants: {baseline: {}, tls: {tls: %s}}\n"
SQL_MATRIX = "variants: {baseline: {}}\nworkloads: {name: sql, queries: queries.sql, load: %s}"
LONG_DUMP = b"-- MySQL dump\n" + b"INSERT INTO t VALUES (1);\n" * 10000


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (TLS_MATRIX % "required" + "settings: {performance_schema: OFF}", "performance_schema"),
        ("axes: {tls: [off, mutual]}\nsettings: {loose-skip-performance-schema: }", "performance_schema"),
        (TLS_MATRIX % "{level: required, cipher: AES256-GCM-SHA348}", "no cipher named"),
        (TLS_MATRIX % "{level: required, cipher: TLS_AES_128_GCM_SHA256, version: TLSv1.2}", "belongs to TLSv1.3"),
        (TLS_MATRIX % "{level: required, cipher: ECDHE-ECDSA-AES128-GCM-SHA256}", "set key_type"),
        (TLS_MATRIX % "{level: required, ca_file: cert.pem, cert_file: cert.pem, key_file: key.pem}", "is not the key"),
        (SQL_MATRIX % "source.sql", "source.sql:10002: "),
        (SQL_MATRIX % "cut.sql", "cut.sql:1: the dump that starts here is truncated"),
        (SQL_MATRIX % "cut.sql.xz", "cut.sql.xz cannot be read to its end"),
    ],
)
def test_plan_rejects_matrix_that_cannot_run(labkit, matrix, message):
    files = {"queries.sql": b"SELECT 1", "cut.sql": LONG_DUMP, "source.sql": LONG_DUMP + b"source more.sql\n"}
    files |= {"cut.sql.xz": lzma.compress(LONG_DUMP)[:-20], "cert.pem": issue_certificate("a")[0].public_bytes(PEM)}
    files["key.pem"] = serialize_key(issue_certificate("b")[1])
    for name, content in files.items():
        (labkit.directory / name).write_bytes(content)
    labkit.write_matrix(matrix)
    result = labkit("matrix", "plan")
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr


def test_plan_allows_performance_schema_off_without_tls_and_redacts_secrets(labkit):
    labkit.write_matrix("variants: {baseline: {}}\nsettings: {performance_schema: OFF, wsrep-sst-auth: 'sst:hunter2'}")
    assert "wsrep_sst_auth='(hidden)'" in labkit("matrix", "plan").stdout


@pytest.mark.parametrize("server", ["mysql", "'mariadb:10.11'"])
def test_plan_rejects_server_that_guest_image_lacks(labkit, server):
    labkit.write_matrix(f"variants: {{baseline: {{}}}}\nservers: [{server}]")
    assert "has mariadb 11.8" in labkit("matrix", "plan", "--vm", "debian13").stderr
