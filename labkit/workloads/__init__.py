"""The workloads, one subpackage each.

A subpackage defines `WORKLOAD`, the model of its entry in a matrix. Its `target/` directory holds the program that runs
on the target host, under Python 3.9.
"""
