import subprocess
import sys

from ansible_collections.labkit.lab.plugins.module_utils.database.flavours import registry
from tests.support import ROOT


def test_registry_imports_when_pymysql_is_missing():
    program = f"import sys; sys.modules['pymysql'] = None; import {registry.__name__}"
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)


def test_list_option_groups_includes_each_program_with_and_without_series():
    assert registry.get_flavour("mysql").list_option_groups("8.4.2") == ["server", "mysqld", "mysqld-8.4"]
    assert {"client-server", "mariadbd", "mariadb-11.8"} <= {
        *registry.get_flavour("mariadb").list_option_groups("11.8.6")
    }
