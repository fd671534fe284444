"""The three rings: decisions only, no I/O."""
