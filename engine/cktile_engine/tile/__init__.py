"""CK Tile's own concepts, under its own names."""
