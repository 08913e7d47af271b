"""A terminal coding agent that works until a judge agrees that the goal is met."""

__version__ = "0.3.0"
