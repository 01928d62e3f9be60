import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.labkit.lab.plugins.module_utils import option_files
from ansible_collections.labkit.lab.plugins.module_utils.audit.client_login import ClientLogin
from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError
from ansible_collections.labkit.lab.plugins.module_utils.option_files import OptionFiles, read_option_values


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")))
def test_rendered_option_parses_to_same_value_for_any_text(tmp_path_factory, value):
    path = tmp_path_factory.getbasetemp() / "options.cnf"
    path.write_bytes(option_files.render_option_file({"name": value}).encode())
    assert read_option_values([path], ["mysqld"]) == {"name": value}


def test_render_option_file_rejects_name_containing_directive():
    with pytest.raises(TargetError):
        option_files.render_option_file({"a\n!include /etc/passwd": 1})


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("password=plain", "plain"),
        ("  Password = spaced out  # a comment\r", "spaced out"),
        ("password='a#b' # a comment", "a#b"),
        (r'password="say \"x\"\s\\ \q"', r'say "x" \ \q'),
        ("loose_password=a=b;c", "a=b;c"),
        ("password=", ""),
        ("password", None),
    ],
)
def test_option_files_parse_quotes_escapes_and_comments_as_clients_do(tmp_path, line, value):
    (tmp_path / "my.cnf").write_text(f"\ufeff; mine\n[Client]\n{line}\n[mysqld]\npassword=other\n", encoding="utf-8")
    assert OptionFiles([tmp_path / "my.cnf"]).get_values(["client"]) == {"password": value}


def test_client_login_prefers_overrides_to_included_files(tmp_path):
    (tmp_path / "my.cnf").write_text(f"[client]\nuser=first\nhost=db.example\n!includedir {tmp_path}/more\n")
    (tmp_path / "more").mkdir()
    (tmp_path / "more/a.cnf").write_text("[client]\nuser=second\nport=3307\nsocket=/a.sock\n")
    overrides = ({}, {"socket": "/b.sock"}, {"host": "localhost"}, {"host": "localhost", "port": "1"})
    logins = [ClientLogin.from_options(options, tmp_path / "my.cnf") for options in overrides]
    assert list(map(str, logins)) == ["db.example:3307", "/b.sock", "/a.sock", "localhost:1"]
    assert logins[0].user == "second"
