"""Writes an Analysis as tables or as text."""
