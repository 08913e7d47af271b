"""What each command does. A handler returns at once: anything slow becomes an errand or a chore."""
