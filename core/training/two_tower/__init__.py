"""The two-tower model: a query and its answer are weighted sums of rows, and are trained to have a high cosine."""
