"""Where samples run: in this process, or on Ray actors."""
