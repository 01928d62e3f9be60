"""Executing a plan: running its playbooks, answering their callbacks, recording the results and cleaning up."""
