"""Everything that touches the user's files or runs a command."""
