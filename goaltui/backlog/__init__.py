"""A project's queue of goals: its database, its worktrees, and merging their branches."""
