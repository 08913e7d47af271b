"""The built-in agent: a tool loop over the Messages API."""
