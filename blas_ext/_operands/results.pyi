# Only other compiled modules use it: see results.pxd.
