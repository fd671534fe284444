"""The ledger, on SQLite or PostgreSQL, and its vector index, on FAISS or pgvector."""

from trishield.store.factory import index_bytes, open_store, stored_identity

__all__ = ["index_bytes", "open_store", "stored_identity"]
