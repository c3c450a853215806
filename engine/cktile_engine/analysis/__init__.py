"""Questions about a whole layout."""
