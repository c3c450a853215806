"""The parts of CK and of the standard library that the reader knows without their headers."""
