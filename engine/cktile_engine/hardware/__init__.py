"""Facts about the cards, their data types and their instructions, as data."""
