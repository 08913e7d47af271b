"""Works through the queue: the scheduler, and the process that each goal runs in."""
