"""Everything worth doing on a machine with an NVIDIA GPU, in eight minutes and with no network."""
