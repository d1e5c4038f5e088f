"""Running bots. Bots and match specs go in at `runner.py`, and records come out."""
