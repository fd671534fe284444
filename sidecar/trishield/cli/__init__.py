"""The `trishield` command."""
