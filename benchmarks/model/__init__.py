"""Holds the coalescing, LDS and bandwidth models to an NVIDIA card. See docs/model-checks.md."""
