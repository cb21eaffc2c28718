# Only other compiled modules use it: see overlap.pxd.
