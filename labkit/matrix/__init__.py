"""The matrix file: its schema, its loader, and the controls that it can name."""
