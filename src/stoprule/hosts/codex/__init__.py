"""Codex CLI, as observed on 0.177.3."""
