"""The libraries that qflint is timed against. Each module runs as a process of its own."""
