"""The ADK app `release_agent`: assess answers, ask for their release and explain decisions, by chat."""
