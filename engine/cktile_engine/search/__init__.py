"""Searches that try many layouts, buffers or values: suggestions, cures and sweeps."""
