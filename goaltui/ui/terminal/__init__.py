"""Reads from the real terminal, and sends it everything other than frames."""
