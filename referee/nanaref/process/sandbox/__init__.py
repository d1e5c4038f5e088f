"""Confining a bot."""
