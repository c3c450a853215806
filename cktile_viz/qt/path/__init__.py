"""A data path in the window: the strip of its stages, and a multiply as a matrix product."""
