"""A source and settings in, a measurement out, and the files that a count can leave."""
