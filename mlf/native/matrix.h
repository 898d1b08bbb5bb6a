// What the kernels share: a view of a SciPy CSR matrix, and short SIMD vectors.
#pragma once

#include <cstdint>

#define MLF_EXPORT extern "C" __attribute__((visibility("default")))

// One binary for every x86 machine, which picks AVX2 where it finds it.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define MLF_HOT __attribute__((target_clones("avx2", "default"), flatten))
#else
#define MLF_HOT
#endif

struct Matrix {
    const int64_t* starts;  // rows + 1
    const int32_t* columns;
    const float* values;
    int64_t n_rows;
    int64_t n_columns;
};

constexpr int LANES = 8;
// Unaligned, so that it can lie in a NumPy array or a std::vector.
typedef float Lanes __attribute__((vector_size(4 * LANES), aligned(4)));

inline Lanes all(float value) { return Lanes{} + value; }
inline Lanes larger(Lanes a, Lanes b) { return a > b ? a : b; }

template <typename Comparison>
inline bool any(Comparison lanes) {
    uint64_t words[sizeof lanes / 8];
    __builtin_memcpy(words, &lanes, sizeof lanes);
    return words[0] | words[1] | words[2] | words[3];
}
