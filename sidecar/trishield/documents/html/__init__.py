"""HTML, read as a desktop browser would show it."""
