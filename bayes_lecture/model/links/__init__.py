"""How unknowns reach a parameter, read from an expression's structure and never by probing values."""
