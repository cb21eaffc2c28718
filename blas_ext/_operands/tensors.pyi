# Only other compiled modules use it: see tensors.pxd.
