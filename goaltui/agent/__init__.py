"""The agent worker, its conversation and its prompts."""
