"""The operating system: files, locks, the clock, and child processes."""
