"""Estimates stress from a face on video, and from text and daily behaviour."""
