"""A class's download in, and a gradebook out: import, the roster and marks."""
