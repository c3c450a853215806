"""Encodings, windows and LDS descriptors, written as C++."""
