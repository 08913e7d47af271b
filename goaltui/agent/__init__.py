"""The tool loop that every model uses, and the agent's conversation and prompts."""
