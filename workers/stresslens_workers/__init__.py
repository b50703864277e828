"""Runs analyses in worker processes, and keeps and queues jobs."""
