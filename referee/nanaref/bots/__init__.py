"""Finding, launching, confining and calling bots."""
