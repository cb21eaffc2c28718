# What meson was told.


cdef extern from "build_config.h":
    const bint BX_HAS_SYCL
    const char* BX_VERSION
    const char* BX_COMPILER
    const char* BX_LIBSYCL
    const char* BX_DPCTL_RELEASE
    const char* BX_SYCL_TARGETS
