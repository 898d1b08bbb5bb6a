// The innermost loops: over one row of the matrix, through a table of its columns' places.
#pragma once

#include "matrix.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

constexpr int BLOCK = 2 * LANES;

// One number for each label of a block.
struct alignas(64) Block {
    Lanes half[2];
    float& operator[](int label) { return reinterpret_cast<float*>(half)[label]; }
};

template <typename T>
MLF_INLINE void prefetch(const T* from, int64_t size) {
    for (int64_t n = 0; n < size; n += 64 / sizeof(T)) __builtin_prefetch(from + n);
}

// Call it a few rows ahead. The hardware follows a long row once it has begun.
MLF_INLINE void prefetch_row(const Matrix& x, int32_t row) {
    const int32_t from = x.starts[row], size = std::min(x.starts[row + 1] - from, 128);
    prefetch(x.columns + from, size);
    prefetch(x.values + from, size);
}

// Return sum_e term(e) over `size` entries, as four sums that need not wait for each other.
template <typename Term>
MLF_INLINE auto sum_over(int size, Term term) {
    decltype(term(0)) a{}, b{}, c{}, d{};
    int e = 0;
    for (; e + 4 <= size; e += 4)
        a += term(e), b += term(e + 1), c += term(e + 2), d += term(e + 3);
    for (; e < size; e++) a += term(e);
    return (a + b) + (c + d);
}

#ifdef __x86_64__
__attribute__((target("avx512f"))) inline int select_with_avx512(const Matrix& x, int32_t row,
                                                                 const int32_t* places,
                                                                 int32_t* kept_places,
                                                                 float* kept_values) {
    int size = 0;
    for (int64_t e = x.starts[row], end = x.starts[row + 1]; e < end; e += 16) {
        const __mmask16 inside = (1 << std::min<int64_t>(end - e, 16)) - 1;
        const __m512i columns = _mm512_maskz_loadu_epi32(inside, x.columns + e);
        const __m512i found = _mm512_mask_i32gather_epi32(__m512i{}, inside, columns, places, 4);
        const __mmask16 kept = _mm512_test_epi32_mask(found, found);
        const __m512 values = _mm512_maskz_loadu_ps(inside, x.values + e);
        _mm512_storeu_si512(kept_places + size, _mm512_maskz_compress_epi32(kept, found));
        _mm512_storeu_ps(kept_values + size, _mm512_maskz_compress_ps(kept, values));
        size += __builtin_popcount(kept);
    }
    return size;
}
#endif

// Entries of rows, with places for columns. Place 0 stands for a column that is left out.
class Entries {
public:
    std::vector<int32_t> places;
    std::vector<float> values;

    // Write at `at` the row's entries whose column has a place. Return how many those are.
    MLF_INLINE int select(const Matrix& x, int32_t row, const int32_t* place_of, int64_t at) {
        const int32_t from = x.starts[row], to = x.starts[row + 1];
        if (const size_t needed = at + to - from + 16; needed > places.size()) {
            places.resize(needed + needed / 8);
            values.resize(places.size());
        }
        int32_t* const kept_places = places.data() + at;
        float* const kept_values = values.data() + at;
#ifdef __x86_64__
        if (has_avx512) return select_with_avx512(x, row, place_of, kept_places, kept_values);
#endif
        int size = 0;
        for (int32_t e = from; e < to; e++) {  // without a branch, which would be unpredictable
            const int32_t place = place_of[x.columns[e]];
            kept_places[size] = place;
            kept_values[size] = x.values[e];
            size += place != 0;
        }
        return size;
    }

    // Return the first `size` entries' product with `weights`, which go by place.
    MLF_INLINE Block product(int size, const Block* weights) const {
#ifdef __x86_64__
        if (has_avx512) return product_with_avx512(size, weights);
#endif
        return product_of_blocks(size, weights);
    }

private:
    MLF_INLINE Block product_of_blocks(int size, const Block* weights) const {
        Block total;
        for (int h = 0; h < 2; h++)
            total.half[h] = sum_over(
                size, [&](int e) MLF_INLINED { return weights[places[e]].half[h] * values[e]; });
        return total;
    }
#ifdef __x86_64__
    __attribute__((target("avx512f"))) Block product_with_avx512(int size,
                                                                 const Block* weights) const {
        const __m512* const wide = reinterpret_cast<const __m512*>(weights);
        __m512 sums[4] = {};  // as in sum_over
        int e = 0;
        for (; e + 4 <= size; e += 4) {
            for (int n = 0; n < 4; n++) sums[n] += wide[places[e + n]] * values[e + n];
        }
        for (; e < size; e++) sums[0] += wide[places[e]] * values[e];
        Block total;
        _mm512_store_ps(&total, (sums[0] + sums[1]) + (sums[2] + sums[3]));
        return total;
    }
#endif

    const bool has_avx512 = instructions >= AVX512;
};
