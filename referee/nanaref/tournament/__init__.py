"""What a tournament is asked to do, what it plays next, and running it."""
