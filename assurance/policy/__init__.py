"""The policy file and the plain code that applies it."""
