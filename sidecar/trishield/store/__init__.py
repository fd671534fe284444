"""The ledger, on SQLite or PostgreSQL, and its vector index, on FAISS or pgvector."""

from trishield.store.opening import open_store

__all__ = ["open_store"]
