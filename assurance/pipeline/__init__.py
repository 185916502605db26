"""The one pipeline behind every entry point. This file imports nothing, so that start-up stays quick."""
