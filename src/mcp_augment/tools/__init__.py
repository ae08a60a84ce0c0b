"""The tools that the server offers, free of any transport."""
