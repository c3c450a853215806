"""Analyses of a whole layout: coalescing, bank conflicts, matrix operands and reductions."""
