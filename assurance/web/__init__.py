"""The review console and the HTTP API: two thin doors to `review` and `audit`, behind one guard."""
