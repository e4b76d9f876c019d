"""The hot path: one event in, one answer out. Standard library only, and as little of it as possible."""
