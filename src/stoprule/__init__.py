"""stoprule decides, by fixed rules, when a coding agent may stop."""

__version__ = "0.3.0"
