"""The package's own exception."""


class DeviceError(RuntimeError):
    """A device is missing, unsupported, or has failed."""

    __module__ = "blas_ext"
