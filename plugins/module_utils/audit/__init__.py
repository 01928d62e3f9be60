"""Examining a server that labkit did not build. Nothing here changes it."""
