"""TrueSkill, statistics, and comparing two versions of a bot."""
