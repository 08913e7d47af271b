"""The jobs. Each is one async function, and only one runs at a time."""
