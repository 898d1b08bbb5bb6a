// What the kernels share: views of NumPy arrays and SciPy CSR matrices, and short SIMD vectors.
#pragma once

#include <cstdint>

// One binary for every x86 machine, which picks AVX2 where it finds it.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define MLF_HOT __attribute__((target_clones("avx2", "default"), flatten))
#else
#define MLF_HOT
#endif

// A contiguous array of any shape.
template <typename T>
struct Span {
    T* data;
    int64_t size;
    T& operator[](int64_t n) const { return data[n]; }
};

template <typename Value>
struct Csr {
    const int32_t* starts;  // rows + 1
    const int32_t* columns;
    const Value* values;
    int64_t n_rows, n_columns;
};
using Matrix = Csr<float>;

constexpr int LANES = 8;
// Unaligned, so that they can lie in a NumPy array or a std::vector.
typedef float Lanes __attribute__((vector_size(4 * LANES), aligned(4)));

inline Lanes all(float value) { return Lanes{} + value; }
inline Lanes larger(Lanes a, Lanes b) { return a > b ? a : b; }

// Kahan's sum. A plain one drifts over millions of documents, and cannot count past 2^24.
struct Total {
    Lanes sum{}, excess{};
    void operator+=(Lanes term) {
        const Lanes corrected = term - excess, next = sum + corrected;
        excess = (next - sum) - corrected;
        sum = next;
    }
};

template <typename Comparison>
inline bool any(Comparison lanes) {
    uint64_t words[sizeof lanes / 8];
    __builtin_memcpy(words, &lanes, sizeof lanes);
    return words[0] | words[1] | words[2] | words[3];
}
