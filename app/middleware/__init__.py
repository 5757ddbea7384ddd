"""What stands round every request: the HTTP protocol, access, limits, logs and metrics."""
