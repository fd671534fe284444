"""PDF, read as a viewer would draw it."""
