"""The parity gate, and the documents that it makes up."""
