"""What each heatmap shows, as arrays and text. Nothing here draws."""
