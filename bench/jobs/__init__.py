"""Whole jobs, as users write them."""
