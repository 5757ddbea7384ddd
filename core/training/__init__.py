"""From an encoded corpus to matrices."""
