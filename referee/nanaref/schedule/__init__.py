"""Who plays whom, as pure functions."""
