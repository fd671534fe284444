"""Traces, metrics and logs. None of them ever holds query, document or answer text."""
