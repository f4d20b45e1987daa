"""BBEH-Linguini: Linguistics Olympiad puzzles, solved with rules in words."""
