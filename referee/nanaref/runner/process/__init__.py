"""Building, starting, limiting and ending a bot."""
