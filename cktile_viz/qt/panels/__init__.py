"""The docks and bars around the tile."""
