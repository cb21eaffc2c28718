# Only other compiled modules use it: see call.pxd.
