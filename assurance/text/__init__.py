"""Pure readers of text. Every offset is into the text as it was given."""
