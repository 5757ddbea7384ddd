"""How a new version relates to the one before it."""
