"""The SQLite database, and the marker files derived from it."""
