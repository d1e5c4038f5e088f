"""The match loop, batch sizes, and who is blamed for a fault."""
