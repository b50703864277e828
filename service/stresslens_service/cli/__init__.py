"""The `stresslens` command."""
