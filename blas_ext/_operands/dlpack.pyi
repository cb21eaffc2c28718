# Only other compiled modules use it: see dlpack.pxd.
