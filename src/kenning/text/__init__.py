"""Pure functions over plain text: encodings, terms, dates, tokens and secrets."""
