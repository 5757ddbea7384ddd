"""From a dataset to named columns: the one reader of tables, and the archives and byte streams below it."""
