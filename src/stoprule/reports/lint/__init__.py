"""Finds instructions that tell an agent to stop at a problem that it could fix.

`files` finds the instruction files, `blocks` reads their Markdown, and `check` applies the `rules` to each sentence.
"""
