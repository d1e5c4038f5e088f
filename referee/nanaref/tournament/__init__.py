"""The schedule, and running it here or on a cluster."""
