"""The LDS buffer as addresses × banks."""
