"""The files that people write: the configuration, section by section, and an archive's settings."""
