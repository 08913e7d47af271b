"""Other agents, which goaltui drives over the Agent Client Protocol."""
