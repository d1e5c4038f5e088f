"""Asking a bot. No other folder of the referee knows protobuf."""
