"""A module for each kind of job. Each has a `run(request, job)` that returns what it made."""
