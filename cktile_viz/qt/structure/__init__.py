"""The layout as rows of chips, which can be dragged and edited."""
