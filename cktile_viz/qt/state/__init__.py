"""What is open, selected and running. Nothing here draws."""
