"""The checks: a pure function each."""
