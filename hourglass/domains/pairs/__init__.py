"""A user's own examples, from a table."""
