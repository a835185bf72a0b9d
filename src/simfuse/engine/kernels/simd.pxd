from libc.stdint cimport uint16_t, uint64_t

cdef extern from "simd.h" nogil:
    # Vector types in C. Cython only needs to know that they have operators.
    ctypedef double real
    ctypedef double vec
    ctypedef unsigned mask

    enum:
        LANES
        ROWS
        VECTORS
        MANTISSA_BITS
        SIMFUSE_SINGLE

    void specialise(void (*function)(int, void*) noexcept nogil, int code, void* task)
    void specialise_from(
        void (*function)(int, void*) noexcept nogil, int first, int code, void* task
    )

    vec splat(real x)
    vec load(const real* p)
    void store(real* p, vec v)
    void store_single(float* p, vec v)
    vec gather(const real* table, vec places)
    void prefetch(const void* p)
    void transpose(vec* block)

    mask less(vec x, vec y)
    mask at_most(vec x, vec y)
    mask equal(vec x, vec y)
    mask unequal(vec x, vec y)
    mask present(vec x, vec y)
    vec choose(mask m, vec yes, vec no)
    vec count_where(mask m, vec total)
    vec add_where(mask m, vec total, vec x)
    unsigned lane_bits(mask m)
    int lowest_bit(unsigned bits)
    int highest_bit(unsigned bits)

    vec negative(vec x)
    vec vabs(vec x)
    vec vsqrt(vec x)
    vec vmin(vec x, vec y)
    vec vmax(vec x, vec y)
    vec vfma(vec x, vec y, vec z)
    vec add_by_fma(vec total, vec x)
    vec subtract_by_fma(vec x, vec y)
    vec min_abs(vec x, vec y)
    vec max_abs(vec x, vec y)
    vec round_to_single(vec x)

    bint range_flags()
    void clear_range_flags()

    vec binade(vec x)
    vec inverse_binade(vec x)
    vec nearest_whole(vec x)
    vec nearest_whole_product(vec x, vec y)
    vec two_to(vec n)
    vec split_near_one(vec x, vec* exponent)
    vec split(vec x, vec* exponent)
    vec times_normal_power(vec x, vec n)
    vec times_two_to(vec x, vec n)

    uint64_t nonzero_bytes(const char* bytes)
    vec add_bits(bint native, bint differing, vec count, vec x, vec y)

    int byte_bias(bint native)
    vec add_to_bytes(vec x, int bias)
    vec add_byte_products(bint native, vec total, vec x, vec y)
    vec integers_times(vec x, int factor)
    vec from_integers(vec x)
    float from_half(uint16_t half)
