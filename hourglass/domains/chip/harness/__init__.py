"""Verdicts. A candidate runs alone on recorded stimulus, and its outputs meet the reference's outside the sandbox."""
