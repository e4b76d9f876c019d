"""Replays transcripts through the hook's detector and rules.

`files` cuts them into spans; `reading` judges each span, in as many processes as there are cores; `replay` follows
each session in order; the `ledger` counts what is new; `terminal` and `templates/scan.html` show the `summary`.
"""
