"""Gets each test's result from the runner itself, whatever command starts it."""
