"""The full-screen app. It renders events and sends commands, and holds no state of the goal."""
