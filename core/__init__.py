"""The science: text, training, search, senses, evaluation and vector formats."""
