"""Runs commands and confines them: processes, mounts, the network and permissions."""
