"""Outside services that have the last word on who a user is, what they may read, and which version is current."""
