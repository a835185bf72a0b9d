/* Independent chains of vector operations in registers. Each returns the lanes worked on.
   Some CPUs add on other units than they multiply on, so there is a mixed loop too. */

typedef double vector __attribute__((vector_size(BYTES)));

#define LOOP(name, FUSED, ADDED)                                            \
    double name(long rounds, double seed, double *sink) {                   \
        vector v[FUSED + ADDED], c = (vector){0} + seed;                    \
        for (int i = 0; i < FUSED + ADDED; i++) v[i] = c + (double)i;       \
        for (long round = 0; round < rounds; round++) {                     \
            _Pragma("GCC unroll 16")                                        \
            for (int i = 0; i < FUSED + ADDED; i++)                         \
                v[i] = i < FUSED ? v[i] * c + c : v[i] + c;                 \
        }                                                                   \
        for (int i = 0; i < FUSED + ADDED; i++)                             \
            for (int lane = 0; lane < BYTES / 8; lane++) *sink += v[i][lane]; \
        return (double)rounds * (FUSED + ADDED) * (BYTES / 8);              \
    }

LOOP(fused, 14, 0)
LOOP(mixed, 8, 7)
