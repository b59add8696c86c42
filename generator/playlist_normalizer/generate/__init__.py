"""Settings -> text. Nothing here connects to a database."""
