"""Finds, tracks, identifies and aligns the faces in a recording's pictures."""
