"""Normalize playlist entries. The names below are the public Python interface."""

from playlist_normalizer.config import Settings
from playlist_normalizer.reference import Problem, normalize

__all__ = ["Problem", "Settings", "normalize"]
