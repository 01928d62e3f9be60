"""Runs the module `tls_certificates`, and signs the host's certificate with the CA in `tls_ca_dir` if it asks."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleActionFail

from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError
from ansible_collections.labkit.lab.plugins.plugin_utils.local_modules import LocalModuleAction
from ansible_collections.labkit.lab.plugins.plugin_utils.tls_settings import open_group_authority


class ActionModule(LocalModuleAction):
    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        try:
            return self._provide_certificates(task_vars)
        except (TargetError, OSError) as error:
            raise AnsibleActionFail(str(error)) from None
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def _provide_certificates(self, task_vars: Any) -> dict[str, Any]:
        settings = dict(self._task.args["settings"])
        authority = open_group_authority(settings, self._loader)
        changes = authority.update_files(check_mode=self._task.check_mode) if authority else []
        settings["group"] = authority.build_settings() if authority else None
        secrets = [settings["provided"]["key"]] if settings["provided"] else []
        arguments = {**self._task.args, "settings": settings, "secrets": secrets}
        result = self.run_module("labkit.lab.tls_certificates", arguments, task_vars)
        if authority and result.get("signing_request"):
            changes += result["diff"]["prepared"].splitlines()
            arguments["signed_certificate"] = authority.sign_host_request(result["signing_request"])
            result = self.run_module("labkit.lab.tls_certificates", arguments, task_vars)
        if changes and not result.get("failed"):
            result.update(changed=True, diff={"prepared": "\n".join([*changes, result["diff"]["prepared"]])})
        return result
