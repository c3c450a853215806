"""The view of a multiply's A, B and accumulator."""
