"""Turns a server's slow or general query logs into a queries file for the workload `sql`.

`reader` yields log entries, `templates` separates a statement's literals from its text, `connections` joins statements
into events, and `sample` keeps a bounded sample of those. `secret_values` replaces the passwords in it, `parameters`
and `links` decide what each literal becomes, and `queries_file` writes the result.
"""
