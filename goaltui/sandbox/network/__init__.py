"""The hosts that the agent may reach, and the proxy that lets the sandbox reach them."""
