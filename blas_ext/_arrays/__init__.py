"""The level that takes arrays and returns an array."""
