"""TrueSkill, rank ranges and the sequential test."""
