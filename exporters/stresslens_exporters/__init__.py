"""Training, evaluation and export. Never imported when serving."""
