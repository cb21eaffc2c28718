# Only other compiled modules use it: see _operands/call.pyx.
