"""Compiles each kernel whose symbol it reads, and answers with an empty line or an error."""

import sys

from blas_ext import DeviceError
from blas_ext._sycl import device_code, queues, runtime

if __name__ == "__main__":
    queue = queues.resolve_queue(sys.argv[1], None)
    launcher = runtime.load().launcher.Launcher(queue)
    for symbol in sys.stdin:
        try:
            device_code.load(launcher, queue.sycl_device, symbol.strip())
            print(flush=True)
        except DeviceError as error:
            print(*str(error).split(), flush=True)
