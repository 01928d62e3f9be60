"""The controller's side of `labkit audit`. The rules also run on target hosts, so they are in `module_utils/audit`."""
