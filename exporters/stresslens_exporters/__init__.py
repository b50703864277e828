"""Training, evaluation and export. Serving never imports this package."""
