"""The worker for the jobs that call no model: preparing, inspecting, waiting and rewinding."""
