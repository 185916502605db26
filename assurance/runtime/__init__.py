"""What a guard remembers during a conversation. Nothing here needs an agent framework."""
