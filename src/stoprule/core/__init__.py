"""The decisions. Pure: no clock, git, files or host JSON."""
