"""Other libraries' arrays and scalars, on their way in and out."""
