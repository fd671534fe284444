"""TriShield: a guard for retrieval-augmented generation."""
