"""Checks the coalescing, LDS and bandwidth models on an NVIDIA GPU. See docs/model-checks.md."""
