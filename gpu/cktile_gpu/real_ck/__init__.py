"""Checks against CK's own headers. They need a HIP compiler, but no GPU."""
