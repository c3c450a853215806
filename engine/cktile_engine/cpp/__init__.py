"""Reading encodings out of C++: text → tokens → outline → lazily evaluated values."""
