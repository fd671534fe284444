"""Interfaces: they translate and call the pipeline."""
