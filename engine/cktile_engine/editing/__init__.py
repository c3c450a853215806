"""Editing a layout by its structure, so that nobody has to count a major or a minor."""
