"""One session: its state and journal, the jobs that it runs, and its slash commands."""
