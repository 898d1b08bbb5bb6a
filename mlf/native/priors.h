// A feature's prior variance for a label, in each lane, and the sums over documents behind it.
#pragma once

#include "kernels.h"

enum Prior : int { UNIFORM, CORRELATION };

// Of one feature's values.
struct Sums {
    Total values, squares;

    MLF_INLINE void add(Lanes lanes, float value) {
        values += lanes * value;
        squares += lanes * (value * value);
    }
};

struct Column {
    Lanes typical;          // the root mean square of its non-zero values
    Lanes values, squares;  // summed over the rows that are not open
};

// 1 in the lanes whose bit is set.
MLF_INLINE Lanes lanes_of(uint8_t bits) {
    return (Counts{1, 2, 4, 8, 16, 32, 64, 128} & bits) != 0 ? all(1) : Lanes{};
}

template <typename Comparison>
MLF_INLINE uint8_t bits_of(Comparison lanes) {
    uint8_t bits = 0;
    for (int lane = 0; lane < LANES; lane++) bits |= lanes[lane] & 1 << lane;
    return bits;
}

// A bit for each lane that trains on a document of this fold. Lane n_folds is the whole.
inline uint8_t training_lanes(int fold, int n_folds) { return ((2 << n_folds) - 1) & ~(1 << fold); }

// s_j before scaling, from a feature's sums over the positives and over the known documents.
MLF_INLINE Lanes correlation_variance(Lanes positive_values, Lanes n_positives, Lanes values,
                                      Lanes squares, Lanes n_known) {
    // In proportion to Pearson's r squared.
    const Lanes mean = values / larger(n_known, all(1));
    const Lanes excess = positive_values - n_positives * mean;
    return excess * excess / larger(squares - values * mean, 1e-4f * squares + 1e-20f);
}
