"""Proves by running that the work is done: the checks, throw-away copies and the test guard."""
