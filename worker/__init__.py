"""The claim loop, and the jobs that it runs."""
