"""From what people hand in to a snapshot of it. Nothing here runs a bot."""
