"""The use cases. Each gathers facts, asks the core, and saves what comes back."""
