"""The `appearance` model: a descriptor of a head, from DINOv2."""
