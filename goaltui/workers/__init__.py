"""What all workers share: their messages, their inbox and their line to the coordinator."""
