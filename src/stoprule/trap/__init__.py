"""The blocker trap: reports, fix owners and true holds. Call these inside a transaction."""
