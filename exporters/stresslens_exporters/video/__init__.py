"""What FUSE and STG-TCN share: their training recordings, their evaluation and the verdict."""
