"""Finds, tracks and aligns the faces in those pictures."""
