"""What a contest and its organiser can choose, and `contest.toml`."""
