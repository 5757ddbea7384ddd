"""Scores of a model on test sets."""
