"""The calls that question a version."""
