"""The values that every layer shares: items, results, routes, settings and ledger entries."""
