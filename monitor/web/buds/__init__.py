"""The Buds pages."""
