"""Hourglass: LLM reasoning graphs in which only a typed state survives between stages."""

__version__ = "0.1.0"
