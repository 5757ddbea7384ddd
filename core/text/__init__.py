"""From a dataset's bytes to an encoded corpus."""
