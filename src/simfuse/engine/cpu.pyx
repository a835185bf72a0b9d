"""What this CPU and its operating system can run."""

cdef extern from *:
    """
    #ifdef __x86_64__
    #define SUPPORTS(feature) __builtin_cpu_supports(feature)
    #else
    #define SUPPORTS(feature) 0
    #endif
    #define HAS_AVX2 (SUPPORTS("avx2") && SUPPORTS("fma"))
    #define HAS_AVX512 (HAS_AVX2 && SUPPORTS("avx512f") && SUPPORTS("avx512dq") \\
                        && SUPPORTS("avx512bw") && SUPPORTS("avx512vl"))
    #define HAS_VECTOR_POPCOUNT (SUPPORTS("avx512vpopcntdq") != 0)
    """
    const bint HAS_AVX2, HAS_AVX512, HAS_VECTOR_POPCOUNT

instruction_sets = ("baseline", "avx2", "avx512")[:1 + HAS_AVX2 + HAS_AVX512]
vector_popcount = HAS_VECTOR_POPCOUNT
