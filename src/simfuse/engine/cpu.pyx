"""What this CPU and its operating system can run."""

cdef extern from *:
    """
    /* Not __builtin_cpu_supports, whose table some linkers for Windows never fill. */
    #ifdef __x86_64__
    #include <cpuid.h>
    static unsigned cpu_word(unsigned leaf, unsigned part, int which) {
        unsigned words[4] = {0};
        __get_cpuid_count(leaf, part, words, words + 1, words + 2, words + 3);
        return words[which];
    }
    static unsigned saved_registers(void) {
        unsigned low = 0, high;
        if (cpu_word(1, 0, 2) >> 27 & 1)
            __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
        return low;
    }
    #else
    #define cpu_word(leaf, part, which) 0
    #define saved_registers() 0
    #endif
    #if defined(__ARM_FEATURE_DOTPROD)
    #define HAS_DOT_PRODUCT 1
    #elif defined(__aarch64__) && defined(__linux__)
    #include <sys/auxv.h>
    #define HAS_DOT_PRODUCT (getauxval(AT_HWCAP) >> 20 & 1)
    #else
    #define HAS_DOT_PRODUCT 0
    #endif
    """
    unsigned cpu_word(unsigned leaf, unsigned part, int which)
    unsigned saved_registers()  # the kinds that the system keeps for each thread
    const bint HAS_DOT_PRODUCT

cdef enum:
    EAX, EBX, ECX


def are_set(word, *bits):
    return all([word >> bit & 1 for bit in bits])


has_avx2 = (
    are_set(saved_registers(), 1, 2)
    and are_set(cpu_word(1, 0, ECX), 12, 28)  # FMA, AVX
    and are_set(cpu_word(7, 0, EBX), 5)
)
has_avx512 = (
    has_avx2
    and are_set(saved_registers(), 5, 6, 7)
    and are_set(cpu_word(7, 0, EBX), 16, 17, 30, 31)  # F, DQ, BW, VL
)
instruction_sets = ("baseline", "avx2", "avx512")[:1 + has_avx2 + has_avx512]
vector_popcount = has_avx512 and are_set(cpu_word(7, 0, ECX), 14)
has_vnni = (HAS_DOT_PRODUCT, are_set(cpu_word(7, 1, EAX), 4), are_set(cpu_word(7, 0, ECX), 11))
# The instruction sets for which it can multiply bytes and add them up in one step.
byte_products = frozenset(name for name, has in zip(instruction_sets, has_vnni) if has)
