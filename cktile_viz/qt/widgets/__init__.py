"""The theme, and the pieces that the panels and the dialogs share."""
