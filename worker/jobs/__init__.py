"""A module for each kind of job, each with a `run(request, job)`."""
