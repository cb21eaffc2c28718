"""The level that takes oneMKL's argument lists."""
