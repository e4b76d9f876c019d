"""What acts on a run: its life, its progress, its checks and its gates."""
