"""One module for each group of commands. Each has `register(app)` and imports its heavy parts when run."""
