"""Requests to a language model, for the planner and the verifier: the client, retries and budgets."""
