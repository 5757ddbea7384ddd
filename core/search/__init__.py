"""Nearest neighbours and the other questions that a version answers."""
