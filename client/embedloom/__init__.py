"""The Python client of Embedloom, and its command line."""
