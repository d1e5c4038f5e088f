"""Installing the contest's packages, and those of a bot's `requirements.txt`."""
