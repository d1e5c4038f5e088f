"""Running bots. `interface.py` says what a runner does, and `process_runner.py` does it."""
