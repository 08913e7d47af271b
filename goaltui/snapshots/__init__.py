"""The workspace's files at each turn, in a private git directory."""
