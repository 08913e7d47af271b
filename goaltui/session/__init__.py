"""The coordinator, which alone writes state, with its journal and its slash commands."""
