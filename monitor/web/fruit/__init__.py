"""The Fruit pages."""
