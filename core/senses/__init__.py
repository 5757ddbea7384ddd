"""Several vectors for a word with several meanings."""
