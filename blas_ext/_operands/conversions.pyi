# Only other compiled modules use it: see conversions.pxd.
