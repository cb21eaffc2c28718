// The one table of dtypes. Both kernel families, the planner and the front end take their facts
// from here. A row with any role compiles only once each family can convert it: see
// cpu/conversions.hpp and gpu/elements.hpp. NVRTC compiles this file.
#pragma once

#include "plan/basics.hpp"

namespace bx {

enum class Kind : int { opaque, boolean, natural, integer, real, complex };

// A type with no role is only moved. Kernels then see Type::bits, and depend on its size alone.
enum Role : u32 {
  kSource = 1,        // it widens to a compute type
  kResult = 2,        // a compute type narrows to it
  kComputes = 4,      // it has arithmetic without `dtype`
  kQuantized = 8,     // `quantize` gives it
  kUnquantized = 16,  // `quantize` takes it
  kScale = 32,        // its kernels read scales of it, and write them
  kConverts = kSource | kResult,
  kNumber = kConverts | kComputes,
  kSingle = kNumber | kUnquantized | kScale,  // a real number that computes in float32
  kByte = kConverts | kQuantized,
};

// `digits` counts a real part's binary ones, and `largest` is that part's greatest finite value.
// The rows without a name are no array's dtype. `f32_odd` is float32, rounded to odd on the way to
// a narrower type. `e2m1` and `i4`, which is stored plus 8, lie two to a byte.
// clang-format off
#define BX_DTYPES(ROW)                                                                             \
  /*  id        name                  bits kind     digits largest       roles             DLPack */ \
  ROW(bits,     "",                     0, opaque,   0, 0,               0,                     -1) \
  ROW(f16,      "float16",             16, real,    11, 65504,           kSingle,                2) \
  ROW(bf16,     "bfloat16",            16, real,     8, 0x1.fep127,      kSingle,                4) \
  ROW(f32,      "float32",             32, real,    24, 0x1.fffffep127,  kSingle,                2) \
  ROW(f64,      "float64",             64, real,    53, kLargestDouble,  kNumber,                2) \
  ROW(c64,      "complex64",           64, complex, 24, 0x1.fffffep127,  kNumber,                5) \
  ROW(c128,     "complex128",         128, complex, 53, kLargestDouble,  kNumber,                5) \
  ROW(e4m3,     "float8_e4m3fn",        8, real,     4, 448,             kByte | kScale,        10) \
  ROW(e5m2,     "float8_e5m2",          8, real,     3, 57344,           kByte,                 12) \
  ROW(u8,       "uint8",                8, natural,  8, 255,             kConverts,              1) \
  ROW(i8,       "int8",                 8, integer,  7, 127,             kByte,                  0) \
  ROW(u16,      "uint16",              16, natural, 16, 65535,           kConverts,              1) \
  ROW(i16,      "int16",               16, integer, 15, 32767,           kConverts,              0) \
  ROW(i32,      "int32",               32, integer, 31, 0x1p31 - 1,      kConverts,              0) \
  ROW(u32,      "uint32",              32, natural, 32, 0x1p32 - 1,      kConverts,              1) \
  ROW(boolean,  "bool",                 8, boolean,  1, 1,               kSource,                6) \
  ROW(e8m0,     "float8_e8m0fnu",       8, real,     1, 0x1p127,         kSource | kScale,      14) \
  ROW(i64,      "int64",               64, integer, 63, 0x1p63,          kConverts,              0) \
  ROW(u64,      "uint64",              64, natural, 64, 0x1p64,          kConverts,              1) \
  ROW(c32,      "complex32",           32, complex, 11, 65504,           0,                      5) \
  ROW(e3m4,     "float8_e3m4",          8, real,     5, 15.5,            0,                      7) \
  ROW(e4m3inf,  "float8_e4m3",          8, real,     4, 240,             0,                      8) \
  ROW(e4m3b11,  "float8_e4m3b11fnuz",   8, real,     4, 30,              0,                      9) \
  ROW(e4m3fnuz, "float8_e4m3fnuz",      8, real,     4, 240,             0,                     11) \
  ROW(e5m2fnuz, "float8_e5m2fnuz",      8, real,     3, 57344,           0,                     13) \
  ROW(e2m1,     "",                     4, real,     2, 6,               kQuantized,            -1) \
  ROW(i4,       "",                     4, integer,  3, 7,               kQuantized,            -1) \
  ROW(f32_odd,  "",                    32, real,    24, 0x1.fffffep127,  0,                     -1)
// clang-format on

constexpr double kLargestDouble = 0x1.fffffffffffffp1023;

enum class Type : int {
#define BX_ID(id, ...) id,
  BX_DTYPES(BX_ID)
#undef BX_ID
};

struct TypeRow {
  const char* id;
  const char* name;  // NumPy's and PyTorch's
  int bits;
  Kind kind;
  int digits;
  double largest;
  u32 roles;
  int dlpack_code;
};

// Device code reads it only in constant expressions.
constexpr TypeRow kTypeRows[] = {
#define BX_ROW(id, name, bits, kind, ...) {#id, name, bits, Kind::kind, __VA_ARGS__},
    BX_DTYPES(BX_ROW)
#undef BX_ROW
};
constexpr int kTypeCount = sizeof kTypeRows / sizeof kTypeRows[0];
constexpr int kTypeBits = 5;
static_assert(kTypeCount <= 1 << kTypeBits, "a set of types is a u32");

template <Type T>
constexpr TypeRow kRowOf = kTypeRows[int(T)];

// A bit for each type whose row passes `Test`, so that a kernel asks with one shift.
template <class Test, int Index = 0>
constexpr u32 types_where(Test test) {
  if constexpr (Index == kTypeCount) {
    return 0;
  } else {
    constexpr TypeRow kRow = kTypeRows[Index];
    return u32(test(kRow)) << Index | types_where<Test, Index + 1>(test);
  }
}

template <u32 Roles>
constexpr u32 kTypesWith = types_where([](TypeRow row) { return (row.roles & Roles) == Roles; });
template <Kind Its>
constexpr u32 kTypesOfKind = types_where([](TypeRow row) { return row.kind == Its; });
template <int Bytes>
constexpr u32 kTypesOfSize = types_where([](TypeRow row) { return row.bits == 8 * Bytes; });
// Those that float32 can't hold.
constexpr u32 kWideTypes = types_where([](TypeRow row) { return row.digits > 24; });
// Those that float64 can't hold either.
constexpr u32 kLongIntegers = types_where([](TypeRow row) { return row.digits > 53; });
constexpr u32 kPackedTypes = types_where([](TypeRow row) { return row.bits == 4; });
constexpr u32 kHalfTypes = kTypesWith<kComputes> & kTypesOfSize<2>;

BX_INLINE constexpr u32 only(Type type) { return 1U << int(type); }
BX_INLINE constexpr bool is_among(u32 types, Type type) { return (types >> int(type) & 1) != 0; }

template <u32 Roles>
BX_INLINE constexpr bool has_role(Type type) {
  return is_among(kTypesWith<Roles>, type);
}

BX_INLINE constexpr bool is_integer(Type type) {
  return is_among(kTypesOfKind<Kind::natural> | kTypesOfKind<Kind::integer>, type);
}

BX_INLINE constexpr bool is_packed(Type type) { return is_among(kPackedTypes, type); }

BX_INLINE constexpr int parts_of(Type type) {
  return 1 + int(is_among(kTypesOfKind<Kind::complex>, type));
}

// The size of a real number in the least compute type that holds `type`.
BX_INLINE constexpr int real_bytes(Type type) { return is_among(kWideTypes, type) ? 8 : 4; }

BX_INLINE constexpr int size_of(Type type) {
  return 1 << (int(is_among(kTypesOfSize<2> | kTypesOfSize<8>, type)) +
               2 * int(is_among(kTypesOfSize<4> | kTypesOfSize<8>, type)) +
               4 * int(is_among(kTypesOfSize<16>, type)));
}

// The least compute type that holds every value of both.
BX_INLINE constexpr Type compute_type(Type a, Type b) {
  const bool is_complex = max(parts_of(a), parts_of(b)) == 2;
  if (max(real_bytes(a), real_bytes(b)) == 8) return is_complex ? Type::c128 : Type::f64;
  return is_complex ? Type::c64 : Type::f32;
}

template <Type T>
struct TypeTag {
  static constexpr Type kType = T;
};

// Calls visit(TypeTag<type>), if that is among `Types`.
template <u32 Types, class Visit>
BX_INLINE constexpr void with_type(Type type, Visit visit) {
  switch (type) {
#define BX_CASE(id, ...)                                                 \
  case Type::id:                                                         \
    if constexpr (is_among(Types, Type::id)) visit(TypeTag<Type::id>{}); \
    return;
    BX_DTYPES(BX_CASE)
#undef BX_CASE
  }
}

// For a `static_assert` in the last branch over types.
template <Type T>
constexpr bool kHasConversion = false;

}  // namespace bx
