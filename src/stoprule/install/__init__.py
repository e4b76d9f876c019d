"""Installs, removes and checks a host's hooks and skills."""
