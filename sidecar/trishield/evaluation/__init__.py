"""`trishield eval`: attack scenarios over question cases, through the same pipeline as the server."""
