"""Configuring, planning and running a tournament."""
