"""Reads encodings and descriptors out of C++: `text/` → `syntax/` → `evaluation/` → `ck/`."""
