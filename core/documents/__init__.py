"""Models of whole texts, as a version stores them and the API runs them. `core.training.texts` trains them."""
