"""Scripts that measure the product."""
