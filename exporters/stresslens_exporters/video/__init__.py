"""FUSE and STG-TCN: their networks, their training recordings, and their export."""
