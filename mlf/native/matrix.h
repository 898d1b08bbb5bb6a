// What the kernels share: views of NumPy arrays and SciPy CSR matrices, and short SIMD vectors.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "machine.h"

template <typename To, typename From>
MLF_INLINE To bit_cast(From from) {
    To to;
    __builtin_memcpy(&to, &from, sizeof to);
    return to;
}

// A contiguous array of any shape.
template <typename T>
struct Span {
    T* data;
    int64_t size;
    T& operator[](int64_t n) const { return data[n]; }
    T* begin() const { return data; }
    T* end() const { return data + size; }
};

template <typename Value>
struct Csr {
    const int32_t* starts;  // rows + 1
    const int32_t* columns;
    const Value* values;
    int64_t n_rows, n_columns;

    Span<const int32_t> row(int64_t n) const {
        return {columns + starts[n], starts[n + 1] - starts[n]};
    }
    // Needs ascending columns.
    bool has(int64_t n, int32_t column) const {
        return std::binary_search(row(n).begin(), row(n).end(), column);
    }
};
using Matrix = Csr<float>;
using Pattern = Csr<bool>;

constexpr int LANES = 8;
// Unaligned, so that they can lie in a NumPy array or a std::vector.
typedef float Lanes __attribute__((vector_size(4 * LANES), aligned(4)));
typedef int32_t Counts __attribute__((vector_size(4 * LANES)));

template <int WIDTH>
struct Floats {
    typedef float Vector __attribute__((vector_size(4 * WIDTH)));
    typedef uint32_t Words __attribute__((vector_size(4 * WIDTH)));
    typedef int32_t Mask __attribute__((vector_size(4 * WIDTH)));
};

MLF_INLINE Lanes all(float value) { return Lanes{} + value; }
MLF_INLINE Lanes larger(Lanes a, Lanes b) { return a > b ? a : b; }
MLF_INLINE Lanes magnitude(Lanes lanes) { return larger(lanes, -lanes); }

// Kahan's sum. A plain one drifts over millions of documents, and cannot count past 2^24.
struct Total {
    Lanes sum{}, excess{};
    MLF_INLINE void operator+=(Lanes term) {
        const Lanes corrected = term - excess, next = sum + corrected;
        excess = (next - sum) - corrected;
        sum = next;
    }
};

template <typename Comparison>
MLF_INLINE bool any(Comparison lanes) {
    uint64_t words[sizeof lanes / 8];
    __builtin_memcpy(words, &lanes, sizeof lanes);
    return words[0] | words[1] | words[2] | words[3];
}

// SplitMix64: the standard library's generators and shuffles differ between platforms.
inline uint32_t random_bits(uint64_t state) {
    uint64_t z = state * 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return (z ^ (z >> 31)) >> 32;
}

// Fisher and Yates's shuffle. `draws` counts the numbers drawn.
template <typename T>
MLF_INLINE void shuffle(T* items, size_t size, uint64_t& draws) {
    for (size_t n = size; n > 1; n--)
        std::swap(items[n - 1], items[uint64_t(random_bits(++draws)) * n >> 32]);
}
