"""Every decision and every change of state, as pure functions: no clock, git, files or host JSON."""
