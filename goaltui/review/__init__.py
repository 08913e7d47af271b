"""Decides whether work is done: the checks, the judge, the proof and the examiner."""
