"""Turns windows into scores."""
