"""The hermes of `.pantheon/`. It calls no model, runs no command and guesses nothing."""
