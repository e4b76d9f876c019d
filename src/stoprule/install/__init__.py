"""Putting the hooks and skills into a host, taking them out, and checking on them."""
