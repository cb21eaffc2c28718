// The sum that both kernel families use. NVRTC compiles this file.
#pragma once

#include "plan/args.hpp"

namespace bx {

// A sum in twice the precision: `lost` is what rounding to `sum` took away, and goes back in at
// each addition, so it stays too small to lose anything itself.
template <class Real>
struct CompensatedSum {
  Real sum;
  Real lost;

  BX_INLINE void add(Real term) {
    const Real total = sum + term;
    const Real kept = total - sum;
    const Real error = lost + ((sum - (total - kept)) + (term - kept));
    const Real finite_error = error == error ? error : 0;  // an infinite sum makes it NaN
    sum = total + finite_error;
    lost = finite_error - (sum - total);
  }
};

}  // namespace bx
