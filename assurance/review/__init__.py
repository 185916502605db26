"""Explain decisions, and let people judge those that are held."""
