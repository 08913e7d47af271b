"""Reads the user's files and repository: paths, ignore rules and git."""
