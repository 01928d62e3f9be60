"""Renders the report of one run, or the comparison of two, from run directories alone.

`report.py` computes the data, `tables.py`, `messages.py` and `summary.py` turn it into rows and sentences, and each
module of `formats/` lays those out. `registry.py` lists the formats.
"""
