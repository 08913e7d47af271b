"""Calls to a language model: the protocol, the Anthropic client, retries and prices."""
