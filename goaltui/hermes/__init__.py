"""Hermes records a goal's progress as Markdown in `.pantheon/`, so that others can continue it.

It calls no model, runs no command and guesses nothing. One goal is one "phase". `recorder` writes
the files, `status_report` and `resume` read them, and docs/hermes.md describes their formats.
"""
