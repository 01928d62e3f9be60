"""Turns a matrix into a plan, checks that the plan can run, and estimates its time, memory and disk."""
