"""Synonyms for a search engine: candidates from a version, the review of them, and the rules that result."""
