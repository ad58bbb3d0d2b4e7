"""What the keeper should be told: a pure function of the records, and the ways to send it."""
