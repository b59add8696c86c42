"""Inspect and change a database. These modules take a connection and print nothing."""
