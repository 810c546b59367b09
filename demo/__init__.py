"""A generated fleet with a week of history, for trying Tidemark without installing it anywhere."""
