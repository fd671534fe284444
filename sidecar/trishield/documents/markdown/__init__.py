"""Markdown, read as its rendered page."""
