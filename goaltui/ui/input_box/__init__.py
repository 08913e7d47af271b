"""The box that the user types in, with its editor, its menu and its history."""
