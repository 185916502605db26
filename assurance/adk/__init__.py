"""The door for ADK apps. docs/plugin.md says what it guards, and `plugin` is where to start reading."""
