"""Reads videos and photos as timed pictures."""
