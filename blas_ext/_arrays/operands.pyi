# Only other compiled modules use it: see operands.pxd.
