"""Counting files: one clip or an archive, on this computer or a cluster."""
