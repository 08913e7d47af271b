"""The real terminal: its modes, its input and what the app tells it besides frames."""
