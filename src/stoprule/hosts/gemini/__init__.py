"""Gemini CLI, as observed on 0.72.0."""
