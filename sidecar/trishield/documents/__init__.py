"""File readers: what a person sees in a document, set apart from what it hides."""

from trishield.documents.reader import FileReader

__all__ = ["FileReader"]
