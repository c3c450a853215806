"""A layout as text for other programs."""
