"""The agent worker and the judge worker, which take typed requests from an inbox."""
