"""A seeded scan of everyday calls."""
