"""Claude Code, as observed on 2.1.358."""
