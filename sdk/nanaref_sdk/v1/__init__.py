"""Generated from bot.proto by scripts/generate_stubs.py."""
