"""The Exchange view, of a transposing read."""
