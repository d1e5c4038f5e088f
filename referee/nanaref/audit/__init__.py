"""Commitments, digests, and verifying a tournament."""
