"""A data path: the stages from global memory to the matrix instruction, and what arrives."""
