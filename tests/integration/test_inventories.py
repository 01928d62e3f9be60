"""`labkit matrix plan -i` for a host-wide control."""

import json
import sys

from tests.support.outside_controls import HOST_CONTROLS, MODES_MATRIX


def test_an_inventory_that_names_this_machine_cannot_change_its_kernel(labkit):
    host = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable, "labkit_allow_reboot": True}
    (labkit.directory / "hosts.json").write_text(json.dumps({"all": {"hosts": {"db1": host}}}))
    labkit.write_matrix(MODES_MATRIX)
    process = labkit("matrix", "plan", "-i", "hosts.json", **HOST_CONTROLS)
    assert process.stdout.count("never changes the machine that it runs on, whose kernel db1 shares") == 3, (
        process.stderr
    )
    assert "Reboots" not in process.stdout
