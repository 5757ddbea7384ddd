"""What the API and the workers share: settings, tables, the job queue, the model registry and blobs."""
