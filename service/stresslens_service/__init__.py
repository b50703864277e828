"""Talks to users: the HTTP API, the command line and their settings."""
