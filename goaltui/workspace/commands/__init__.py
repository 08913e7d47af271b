"""Running commands: the shell, its supervisor, background jobs and the sandbox."""
