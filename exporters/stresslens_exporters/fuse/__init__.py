"""FUSE: its network, training and export. `video` holds what it shares with STG-TCN."""
