"""Turns aligned faces into each person's results, and those into an Analysis."""
