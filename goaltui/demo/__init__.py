"""`goaltui demo`: the real loop on a small broken project, driven by a scripted model."""
