"""STG-TCN: its network, training and export. `video` holds what it shares with FUSE."""
