// oneMKL's SYCL routines, row major and blocking, behind C names. `type` is a BLAS prefix.

#include <complex>
#include <cstdint>
#include <oneapi/mkl/blas.hpp>
#include <sycl/sycl.hpp>

namespace {

namespace blas = oneapi::mkl::blas::row_major;
using oneapi::mkl::transpose;
using std::int64_t;

struct Matrix {
  void* data;
  int64_t ld;
  int64_t batch_stride;
};

transpose op(char trans) {
  return trans == 'N' ? transpose::N : trans == 'T' ? transpose::T : transpose::C;
}

template <class Submit>
void run(char type, Submit submit) {
  if (type == 's') submit(float{}).wait();
  if (type == 'd') submit(double{}).wait();
  if (type == 'c') submit(std::complex<float>{}).wait();
  if (type == 'z') submit(std::complex<double>{}).wait();
}

}  // namespace

extern "C" {

void omatcopy(sycl::queue* queue, char type, char trans, int64_t m, int64_t n, double alpha,
              Matrix a, Matrix b) {
  run(type, [&]<class T>(T) {
    return blas::omatcopy(*queue, op(trans), m, n, T(alpha), static_cast<T*>(a.data), a.ld,
                          static_cast<T*>(b.data), b.ld);
  });
}

void omatcopy_batch(sycl::queue* queue, char type, char trans, int64_t m, int64_t n, double alpha,
                    Matrix a, Matrix b, int64_t count) {
  run(type, [&]<class T>(T) {
    return blas::omatcopy_batch(*queue, op(trans), m, n, T(alpha), static_cast<T*>(a.data), a.ld,
                                a.batch_stride, static_cast<T*>(b.data), b.ld, b.batch_stride,
                                count);
  });
}

void imatcopy(sycl::queue* queue, char type, char trans, int64_t m, int64_t n, double alpha,
              Matrix a, Matrix b) {
  run(type, [&]<class T>(T) {
    return blas::imatcopy(*queue, op(trans), m, n, T(alpha), static_cast<T*>(a.data), a.ld, b.ld);
  });
}

void omatadd(sycl::queue* queue, char type, char transa, char transb, int64_t m, int64_t n,
             double alpha, Matrix a, double beta, Matrix b, Matrix c) {
  run(type, [&]<class T>(T) {
    return blas::omatadd(*queue, op(transa), op(transb), m, n, T(alpha), static_cast<T*>(a.data),
                         a.ld, T(beta), static_cast<T*>(b.data), b.ld, static_cast<T*>(c.data),
                         c.ld);
  });
}
}
