"""The retro: events, told as stories, measured in a report, worded as an outline, and shown in four formats."""
