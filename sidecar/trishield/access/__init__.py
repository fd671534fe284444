"""Who is calling, what they may do, and what the end user may read."""
