"""Rewrite stored rows. These modules take a connection and print nothing."""
