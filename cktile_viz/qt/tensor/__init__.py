"""The window on its tensor."""
