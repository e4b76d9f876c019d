"""GitHub Copilot CLI, as observed on 1.0.102."""
