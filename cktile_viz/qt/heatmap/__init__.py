"""The tile in the middle of the window, and the same picture as a file."""
