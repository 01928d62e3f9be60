"""Computes effects, verdicts, budget checks and diagnostics from the records of a run."""
