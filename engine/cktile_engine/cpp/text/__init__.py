"""From pasted text to the tokens that are left after preprocessing."""
