"""The body of each kind of job. `kinds` lists those that users can submit."""
