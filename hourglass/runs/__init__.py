"""Runs: settings, the journal, and the driver that fills it."""
