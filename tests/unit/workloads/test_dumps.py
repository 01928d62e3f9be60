"""Splitting and rewriting the files of `load`."""

import bz2
import gzip
import io
import lzma
from compression import zstd

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labkit.workloads.sql.target.dump_files import open_dump
from labkit.workloads.sql.target.dump_lexer import STATEMENT, DumpLexer
from labkit.workloads.sql.target.dumps import DumpRewriter
from labkit.workloads.sql.target.errors import SqlInputError
from tests.support import DATA

HEADER, FOOTER = b"-- MariaDB dump 10.19\n", b"-- Dump completed on 2027-01-07\n"
ROUTINE = b"DELIMITER ;;\nCREATE PROCEDURE p()\nBEGIN\nINSERT INTO o VALUES ('Dear customer,\nthanks');\nEND\n;;\n"


def rewrite_dump(text):
    return b"".join(DumpRewriter(encrypts_by_default=True).rewrite_stream(io.BytesIO(text)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (b"CREATE DATABASE a /*!80016 DEFAULT ENCRYPTION='N' */;\n", b"CREATE DATABASE a /*!80016  */;\n"),
        (b"CREATE TABLE t (\na INT\n) `ENCRYPTED`=NO `ENCRYPTION_KEY_ID`=2;\n", b"CREATE TABLE t (\na INT\n)  ;\n"),
        (b"create table t (a int)\nengine = myisam;\n", b"create table t (a int)\nengine = myisam ENCRYPTION='N';\n"),
        (b"CREATE TABLE t (a INT) DATA DIRECTORY='/srv/fast/';\n", b"CREATE TABLE t (a INT) ;\n"),
        (b"/*!50001 CREATE */\n/*!50013 DEFINER=`a`@`%` */ VIEW v;\n", b"/*!50001 CREATE */\n/*!50013  */ VIEW v;\n"),
        (b"CREATE DEFINER='app'@'%' PROCEDURE p();\n", b"CREATE  PROCEDURE p();\n"),
        (b"CREATE\nDEFINER=`a_role` VIEW v;\n", b"CREATE\n VIEW v;\n"),
        (b"\xef\xbb\xbfuse shop\r\nDELIMITER $$\r\n", b"use shop\r;\nDELIMITER $$\n"),
        (b"USE `mysql`;\nINSERT INTO user VALUES ('\nUSE b;');\nUSE `a`;\n", b"\n\n\nUSE `a`;\n"),
        (b"/*!40000 DROP DATABASE IF EXISTS `mysql`*/;\n", b"\n"),
        (b"SET @@GLOBAL.GTID_PURGED=/*!80000 '+'*/ 'a:1-2,\nb:1';\nDO 1;\n", b"\n\nDO 1;\n"),
        (b"CHANGE MASTER TO MASTER_HOST='db.example'; START SLAVE;\n", b" \n"),
        (b"/*M!999999\\- enable the sandbox mode */ \nDO 1;\n", b"\nDO 1;\n"),
    ],
)
def test_rewriter_removes_or_adapts_server_specific_statement(text, expected):
    assert rewrite_dump(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        b"INSERT INTO t VALUES ('; CREATE TABLE u (a INT) ENGINE=MyISAM', '\0\r\n', \\N);\n",
        b"insert into t values ('; CREATE TABLE u (a INT) ENGINE=MyISAM', 'DEFINER=a@b');\n",
        b"INSERT INTO t VALUES ('notes:\nuse less\nsource x\nCREATE TABLE u (a INT) ENGINE=MyISAM;\n');\n",
        b"CREATE TABLE t (encryption CHAR(1), CHECK (encryption = 'Y')) COMMENT 'ENGINE=MyISAM';\n",
        b"CREATE TABLE t SELECT * FROM u WHERE encryption = 'Y' AND engine = 'CSV';\n",
        b"CREATE TABLE t (\nsource INT,\ndelimiter INT\n);\n",
        b"UPDATE t SET\ndefiner = 'a@b', encryption = 'Y';\n",
        b"SET sql_mode = 'NO_BACKSLASH_ESCAPES';\nINSERT INTO t VALUES ('C:\\');\n",
        HEADER + ROUTINE + b"DELIMITER ;\n" + FOOTER,
        HEADER + b"INSERT INTO t VALUES\n('a\\\\'),\n('\\'');\nINSERT INTO t VALUES ('b;\nsource c');\n" + FOOTER,
    ],
)
def test_rewriter_leaves_data_unchanged(text):
    assert rewrite_dump(text) == text


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (b"DO 1;\nsource more.sql ;\n", 2, "list the file that it names in `load`"),
        (b"\\. more.sql\n", 1, "list the file"),
        (b"SELECT\n1\\G\n", 2, "client's command"),
        (b"LOAD DATA LOCAL INFILE 'a' INTO TABLE t;\n", 1, "LOAD DATA LOCAL is off"),
        (b"DO 1;\nINSERT INTO t VALUES ('a", 2, "never closed"),
        (b"mysqldump: [Warning] Using a password\n" + HEADER + FOOTER, 1, "program's message"),
        (b"DO 1; /* a", 1, "never closed"),
        (b"\n" + HEADER + ROUTINE, 2, "is truncated"),
    ],
)
def test_rewriter_reports_line_of_unloadable_input(text, line, message):
    with pytest.raises(SqlInputError, match=message) as raised:
        rewrite_dump(text)
    assert raised.value.line == line


@pytest.mark.parametrize("name", ["mysqldump.sql", "mariadb-dump.sql"])
def test_rewriter_preserves_line_count_of_real_dump(name):
    text = (DATA / "workloads" / name).read_bytes()
    assert rewrite_dump(text).count(b"\n") == text.count(b"\n")


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress, zstd.compress])
def test_open_dump_detects_compression_from_content(tmp_path, compress):
    (tmp_path / "dump").write_bytes(compress(b"DO 1;") + compress(b"DO 2;"))
    with open_dump(tmp_path / "dump") as dump:
        assert dump.read() == b"DO 1;DO 2;"


_TRICKY_TEXT = st.lists(st.sampled_from([*";\n#`/*- a", "DELIMITER x", "$$", "\\\\", "\\'", '\\"'])).map("".join)
_TOKENS = st.one_of(
    st.sampled_from([" a", "\n", " 1-1", " 1/2", " /*!50000 b */", " -- it's;\n", ' # ";\n', " /* '; */"]),
    _TRICKY_TEXT.map(" '{}'".format),
    _TRICKY_TEXT.map(' "{}"'.format),
)


@given(st.lists(st.lists(_TOKENS).map("".join)), st.sampled_from([";", ";;", "$$", "//"]), st.integers(1, 64))
def test_lexer_splits_statements_for_any_delimiter_and_chunk_size(bodies, delimiter, chunk_bytes):
    statements = [f"DO{body} ".encode() for body in bodies]
    text = f"DELIMITER {delimiter}\n".encode() + b"".join(
        statement + delimiter.encode() + b"\n" for statement in statements
    )
    segments = list(DumpLexer(io.BytesIO(text), chunk_bytes))
    assert [segment.text for segment in segments if segment.kind == STATEMENT] == statements
    assert b"".join(segment.text + segment.delimiter for segment in segments) == text
