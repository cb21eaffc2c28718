# Only other compiled modules use it: see storage.pxd.
