/* Vector primitives for the kernels. Compiler flags choose the instruction set, and
 * SIMFUSE_SINGLE chooses the precision. Needs the vector extensions of GCC or Clang. */
#include <stdint.h>
#include <string.h>

#if !defined(__clang__) && __GNUC__ < 9
#error "simfuse needs GCC 9 or later, or Clang"
#endif
#if __FAST_MATH__ || __FINITE_MATH_ONLY__ || __FLT_EVAL_METHOD__ == 2
#error "simfuse needs IEEE arithmetic: remove the flags that change it from CFLAGS"
#endif
_Static_assert(sizeof 0.1 == 8, "remove -fsingle-precision-constant from CFLAGS");

#define PRIMITIVE static inline __attribute__((always_inline))

/* Steps are specialised by inlining them with constant arguments. */
#undef CYTHON_INLINE
#define CYTHON_INLINE inline __attribute__((always_inline))

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#define PREFIX _mm512_
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#define PREFIX _mm256_
#else
#define VECTOR_BYTES 16
#define PREFIX _mm_
#endif

#if SIMFUSE_SINGLE
typedef float real;
typedef uint32_t word;
#define LANES (VECTOR_BYTES / 4)
#define MANTISSA_BITS 23
#define EXPONENT_BIAS 127
#define X86_SUFFIX _ps
#define NEON_SUFFIX _f32
#else
typedef double real;
typedef uint64_t word;
#define LANES (VECTOR_BYTES / 8)
#define MANTISSA_BITS 52
#define EXPONENT_BIAS 1023
#define X86_SUFFIX _pd
#define NEON_SUFFIX _f64
#endif

/* The register tile, ROWS x VECTORS, takes half of the vector registers. */
#define ROWS 4
#if defined(__AVX512F__) || defined(__aarch64__)
#define VECTORS 4
#else
#define VECTORS 2
#endif

#define PASTE_(a, b, c) a##b##c
#define PASTE(a, b, c) PASTE_(a, b, c)
#if defined(__SSE2__)
#include <immintrin.h>
#define X86(name) PASTE(PREFIX, name, X86_SUFFIX)
#define X86_INT(name) PASTE(PREFIX, name, )
typedef long long integers __attribute__((vector_size(VECTOR_BYTES)));
#elif defined(__aarch64__)
#include <arm_neon.h>
#define NEON(name) PASTE(name, NEON_SUFFIX, )
#else
#error "simfuse has kernels for x86-64 and aarch64"
#endif

typedef real vec __attribute__((vector_size(VECTOR_BYTES)));
typedef word words __attribute__((vector_size(VECTOR_BYTES)));
typedef float singles __attribute__((vector_size(LANES * 4)));

/* Calls function(code, task) with `code` as a compile-time constant below 48. */
#define CASES_1(f, n, task) case n: f(n, task); break;
#define CASES_4(f, n, task) \
    CASES_1(f, n, task) CASES_1(f, n + 1, task) CASES_1(f, n + 2, task) CASES_1(f, n + 3, task)
#define CASES_16(f, n, task) \
    CASES_4(f, n, task) CASES_4(f, n + 4, task) CASES_4(f, n + 8, task) CASES_4(f, n + 12, task)
#define specialise(f, code, task) \
    switch (code) { CASES_16(f, 0, task) CASES_16(f, 16, task) CASES_16(f, 32, task) }
/* The same for the 16 codes from `first`: even an empty case takes time to compile. */
#define specialise_from(f, first, code, task) switch (code) { CASES_16(f, first, task) }

/* Memory */

PRIMITIVE vec splat(real x) { return x - (vec){0}; }
PRIMITIVE vec load(const real *p) { vec v; memcpy(&v, p, sizeof v); return v; }
PRIMITIVE void store(real *p, vec v) { memcpy(p, &v, sizeof v); }
PRIMITIVE void prefetch(const void *p) { __builtin_prefetch(p); }

PRIMITIVE void store_single(float *p, vec v) {
    singles rounded = __builtin_convertvector(v, singles);
    memcpy(p, &rounded, sizeof rounded);
}

typedef int32_t indices __attribute__((vector_size(LANES * 4)));

PRIMITIVE vec gather(const real *table, vec places) {
    indices at = __builtin_convertvector(places, indices);
#if defined(__AVX512F__) && !SIMFUSE_SINGLE
    return _mm512_i32gather_pd((__m256i)at, table, 8);
#elif defined(__AVX2__) && !SIMFUSE_SINGLE
    return _mm256_i32gather_pd(table, (__m128i)at, 8);
#else
    for (int lane = 0; lane < LANES; lane++) places[lane] = table[at[lane]];
    return places;
#endif
}

#define ZIP_2(n) n, n + LANES
#define ZIP_4(n) ZIP_2(n), ZIP_2(n + 1)
#define ZIP_8(n) ZIP_4(n), ZIP_4(n + 2)
#define ZIP_16(n) ZIP_8(n), ZIP_8(n + 4)
#if LANES == 2
#define ZIP ZIP_2
#elif LANES == 4
#define ZIP ZIP_4
#elif LANES == 8
#define ZIP ZIP_8
#else
#define ZIP ZIP_16
#endif
#ifdef __clang__
#define zip(a, b, from) __builtin_shufflevector(a, b, ZIP(from))
#else
#define zip(a, b, from) __builtin_shuffle(a, b, (words){ZIP(from)})
#endif

/* Transposes LANES vectors in place, by log2(LANES) perfect shuffles. */
PRIMITIVE void transpose(vec *block) {
    _Pragma("GCC unroll 4") for (int round = 0; round < __builtin_ctz(LANES); round++) {
        vec mixed[LANES];
        _Pragma("GCC unroll 8") for (int i = 0; i < LANES / 2; i++) {
            mixed[2 * i] = zip(block[i], block[i + LANES / 2], 0);
            mixed[2 * i + 1] = zip(block[i], block[i + LANES / 2], LANES / 2);
        }
        _Pragma("GCC unroll 16") for (int i = 0; i < LANES; i++) block[i] = mixed[i];
    }
}

/* AMD's cores compare and add on two pipes, and multiply on two others. Adding as
 * x * 1 + y gives the same bits and uses the idle pair, if the compiler cannot see the 1. */
PRIMITIVE vec opaque_one(void) {
    vec one = splat(1);
#if defined(__FMA__)
    __asm__("" : "+v"(one));
#endif
    return one;
}

/* Tests. Each is false where either argument is NaN. */

#if defined(__AVX512F__)
typedef __mmask16 mask;
#define TEST(x, y, predicate) PASTE(_mm512_cmp, X86_SUFFIX, _mask)(x, y, predicate)
PRIMITIVE vec choose(mask m, vec yes, vec no) { return X86(mask_mov)(no, m, yes); }
PRIMITIVE vec add_where(mask m, vec total, vec x) { return X86(mask3_fmadd)(x, opaque_one(), total, m); }
PRIMITIVE vec count_where(mask m, vec total) { return add_where(m, total, splat(1)); }
PRIMITIVE unsigned lane_bits(mask m) { return m; }
#else
typedef words mask;
PRIMITIVE vec add_where(mask m, vec total, vec x) { return total + (vec)(m & (words)x); }
/* Adds 1 to a total whose last bit is worth 1. */
PRIMITIVE vec count_where(mask m, vec total) { return (vec)((words)total - m); }
#if defined(__AVX2__)
#define TEST(x, y, predicate) (mask) X86(cmp)(x, y, predicate)
PRIMITIVE vec choose(mask m, vec yes, vec no) { return X86(blendv)(no, yes, (vec)m); }
#else
PRIMITIVE vec choose(mask m, vec yes, vec no) { return (vec)((m & (words)yes) | (~m & (words)no)); }
#endif
PRIMITIVE unsigned lane_bits(mask m) {
#if defined(__SSE2__)
    return X86(movemask)((vec)m);
#else
    unsigned bits = 0;
    for (int lane = 0; lane < LANES; lane++) bits |= m[lane] & (1u << lane);
    return bits;
#endif
}
#endif

#ifdef TEST
PRIMITIVE mask less(vec x, vec y) { return TEST(x, y, _CMP_LT_OQ); }
PRIMITIVE mask at_most(vec x, vec y) { return TEST(x, y, _CMP_LE_OQ); }
PRIMITIVE mask equal(vec x, vec y) { return TEST(x, y, _CMP_EQ_OQ); }
PRIMITIVE mask unequal(vec x, vec y) { return TEST(x, y, _CMP_NEQ_OQ); }
PRIMITIVE mask present(vec x, vec y) { return TEST(x, y, _CMP_ORD_Q); }
#else
PRIMITIVE mask less(vec x, vec y) { return (mask)(x < y); }
PRIMITIVE mask at_most(vec x, vec y) { return (mask)(x <= y); }
PRIMITIVE mask equal(vec x, vec y) { return (mask)(x == y); }
PRIMITIVE mask unequal(vec x, vec y) { return less(x, y) | less(y, x); }
PRIMITIVE mask present(vec x, vec y) { return equal(x, x) & equal(y, y); }
#endif

/* Arithmetic. vmin and vmax return y where either argument is NaN. */

PRIMITIVE vec vabs(vec x) { return (vec)((words)x & (~(word)0 >> 1)); }
PRIMITIVE vec negative(vec x) { return -x; }
PRIMITIVE vec round_to_single(vec x) {
    singles rounded = __builtin_convertvector(x, singles);
    __asm__("" : "+m"(rounded)); /* some GCC versions drop the round trip */
    return __builtin_convertvector(rounded, vec);
}

#if defined(__SSE2__)
PRIMITIVE vec vsqrt(vec x) { return X86(sqrt)(x); }
PRIMITIVE vec vmin(vec x, vec y) { return X86(min)(x, y); }
PRIMITIVE vec vmax(vec x, vec y) { return X86(max)(x, y); }
#if defined(__FMA__)
PRIMITIVE vec vfma(vec x, vec y, vec z) { return X86(fmadd)(x, y, z); }
#else
PRIMITIVE vec vfma(vec x, vec y, vec z) { return x * y + z; }
#endif
#else
PRIMITIVE vec vsqrt(vec x) { return NEON(vsqrtq)(x); }
PRIMITIVE vec vmin(vec x, vec y) { return choose(less(x, y), x, y); }
PRIMITIVE vec vmax(vec x, vec y) { return choose(less(y, x), x, y); }
PRIMITIVE vec vfma(vec x, vec y, vec z) { return NEON(vfmaq)(z, x, y); }
#endif

#if defined(__FMA__)
PRIMITIVE vec add_by_fma(vec total, vec x) { return X86(fmadd)(x, opaque_one(), total); }
PRIMITIVE vec subtract_by_fma(vec x, vec y) { return X86(fmsub)(x, opaque_one(), y); }
#else
PRIMITIVE vec add_by_fma(vec total, vec x) { return total + x; }
PRIMITIVE vec subtract_by_fma(vec x, vec y) { return x - y; }
#endif

/* min(|x|, y) and max(|x|, y), for y >= 0; y where x is NaN. */
#if defined(__AVX512F__)
PRIMITIVE vec min_abs(vec x, vec y) { return X86(range)(x, y, 10); }
PRIMITIVE vec max_abs(vec x, vec y) { return X86(range)(x, y, 11); }
#else
PRIMITIVE vec min_abs(vec x, vec y) { return vmin(vabs(x), y); }
PRIMITIVE vec max_abs(vec x, vec y) { return vmax(vabs(x), y); }
#endif

/* The CPU's sticky flags for overflow and underflow. */
#if defined(__SSE2__)
enum { RANGE_FLAGS = _MM_EXCEPT_OVERFLOW | _MM_EXCEPT_UNDERFLOW };
PRIMITIVE int range_flags(void) { return _mm_getcsr() & RANGE_FLAGS; }
PRIMITIVE void clear_range_flags(void) { if (range_flags()) _mm_setcsr(_mm_getcsr() & ~RANGE_FLAGS); }
#else
#include <fenv.h>
PRIMITIVE int range_flags(void) { return fetestexcept(FE_OVERFLOW | FE_UNDERFLOW); }
PRIMITIVE void clear_range_flags(void) { if (range_flags()) feclearexcept(FE_OVERFLOW | FE_UNDERFLOW); }
#endif

/* Exponents */

#define POWER_OF_TWO(n) ((vec)((words){0} + ((word)(EXPONENT_BIAS + (n)) << MANTISSA_BITS)))
#define EXPONENT_MASK ((word)(2 * EXPONENT_BIAS + 1) << MANTISSA_BITS)

/* The largest normal power of two that is at most |x|, or the smallest normal number. */
PRIMITIVE vec binade(vec x) {
    return vmax(POWER_OF_TWO(1 - EXPONENT_BIAS), (vec)((words)x & EXPONENT_MASK));
}

/* A power of two that brings |x| into [2, 4), if it is normal; 0 for inf. */
PRIMITIVE vec inverse_binade(vec x) { return (vec)(EXPONENT_MASK - (words)binade(x)); }

/* The nearest whole number, for |x| < 2^22. */
PRIMITIVE vec nearest_whole(vec x) {
    vec shift = POWER_OF_TWO(MANTISSA_BITS) + POWER_OF_TWO(MANTISSA_BITS - 1);
    return (x + shift) - shift;
}

/* The same of x * y. */
PRIMITIVE vec nearest_whole_product(vec x, vec y) {
    vec shift = POWER_OF_TWO(MANTISSA_BITS) + POWER_OF_TWO(MANTISSA_BITS - 1);
    return vfma(x, y, shift) - shift;
}

/* 2^n, for a whole n that makes it normal. */
PRIMITIVE vec two_to(vec n) {
    vec shift = POWER_OF_TWO(MANTISSA_BITS) + splat(EXPONENT_BIAS);
    return (vec)((words)(n + shift) << MANTISSA_BITS);
}

/* x = mantissa * 2^exponent with the mantissa in [sqrt(1/2), sqrt 2), for a normal x > 0. */
PRIMITIVE vec split_near_one(vec x, vec *exponent) {
    vec shift = POWER_OF_TWO(MANTISSA_BITS);
    words least = (words)splat(0.7071067811865476), bits = (words)x + ((words)splat(1) - least);
    *exponent = (vec)((bits >> MANTISSA_BITS) | (words)shift) - (shift + splat(EXPONENT_BIAS));
    return (vec)((bits & (((word)1 << MANTISSA_BITS) - 1)) + least);
}

/* split: x = mantissa * 2^exponent with the mantissa in [1, 2), for x > 0. The exponent
 * is -inf for 0, inf for inf, and one of the two is NaN for NaN or a negative number.
 * times_two_to: x * 2^n, for whole n within twice the range of exponents.
 * times_normal_power: the same, where 2^n is normal. */
#if defined(__AVX512F__)
PRIMITIVE vec split(vec x, vec *exponent) {
    *exponent = X86(getexp)(x);
    return X86(getmant)(x, _MM_MANT_NORM_1_2, _MM_MANT_SIGN_nan);
}
PRIMITIVE vec times_two_to(vec x, vec n) { return X86(scalef)(x, n); }
PRIMITIVE vec times_normal_power(vec x, vec n) { return times_two_to(x, n); }
#else
PRIMITIVE vec split(vec x, vec *exponent) {
    vec zero = splat(0), infinity = splat(__builtin_inf()), shift = POWER_OF_TWO(MANTISSA_BITS);
    mask subnormal = less(x, POWER_OF_TWO(1 - EXPONENT_BIAS));
    words bits = (words)(x * choose(subnormal, shift, splat(1)));
    vec field = (vec)((bits >> MANTISSA_BITS) | (words)shift) - shift;
    field -= choose(subnormal, splat(EXPONENT_BIAS + MANTISSA_BITS), splat(EXPONENT_BIAS));
    vec special = choose(equal(x, zero), -infinity, choose(less(x, zero), splat(__builtin_nan("")), x));
    *exponent = choose(less(zero, x) & less(x, infinity), field, special);
    return (vec)((bits & (((word)1 << MANTISSA_BITS) - 1)) | (words)splat(1));
}
PRIMITIVE vec times_two_to(vec x, vec n) {
    vec half = nearest_whole(n * splat(0.5));
    return x * two_to(half) * two_to(n - half);
}
PRIMITIVE vec times_normal_power(vec x, vec n) { return x * two_to(n); }
#endif

#include "simd_integers.h"
