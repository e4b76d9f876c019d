"""What the history and the transcripts show: scan, lint and retro."""
