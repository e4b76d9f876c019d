"""Settings: the user's config, then the project's `stoprule.toml`."""
