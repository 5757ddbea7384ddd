"""The body of each kind of job. The kind `x` is the JobRequest in the module `x` here, run by worker.jobs.x."""
