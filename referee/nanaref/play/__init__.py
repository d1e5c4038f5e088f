"""Dealing, running matches, and the fault policy."""
