# What the front end declares of C, of Python's API and of kernels/.
