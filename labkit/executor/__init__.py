"""Runs the collection's playbooks through ansible-runner, and receives the messages that their tasks send back."""
