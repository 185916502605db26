"""Run an ADK app on a suite's cases, and record the runs for the gate."""
