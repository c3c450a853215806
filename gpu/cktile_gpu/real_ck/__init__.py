"""Asking CK's own headers, through a HIP compiler and without a card."""
