"""The goal and its state machine: no I/O and no clock."""
