"""The prompt: its editor, its menus and its history."""
