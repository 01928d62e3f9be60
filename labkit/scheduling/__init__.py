"""Deciding which block to measure next and when to stop. It does no I/O and reads no clock."""
