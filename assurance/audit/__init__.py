"""What an officer and an auditor do with the ledger. Nothing here knows of a terminal or a web server."""
