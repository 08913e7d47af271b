"""The slash commands. A handler returns at once: slow work becomes a job or a background task."""
