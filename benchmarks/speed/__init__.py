"""Times each interface as users call it, beside its peer. Run `python -m benchmarks.speed --help`."""
