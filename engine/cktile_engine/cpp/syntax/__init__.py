"""From tokens to scopes, declarations, statements and expression trees."""
