"""Training a `TextModel`: from documents alone, or from pairs of a text and the key that it led to."""
