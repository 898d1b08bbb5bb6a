// A feature's prior variance for a label, in each lane.
#pragma once

#include "matrix.h"

enum Prior : int32_t { UNIFORM, CORRELATION };

// Of one feature's non-zero values, while they are added up and once they are.
struct Sums {
    Total values, squares;

    void add(Lanes lanes, float value) {
        values += lanes * value;
        squares += lanes * (value * value);
    }
};
struct Column {
    Lanes count, values, squares;
};

// 1 in the lanes that train on a document of this fold.
inline Lanes training_lanes(int fold, int n_folds) {
    Lanes lanes;
    for (int lane = 0; lane < LANES; lane++) lanes[lane] = lane <= n_folds && lane != fold;
    return lanes;
}

// s_j before scaling, from a feature's sums over the positives and over all documents.
inline Lanes prior_variance(Prior prior, const Sums& positive, Lanes n_positives,
                            const Column& total, Lanes n_documents) {
    const Lanes share = n_positives / larger(n_documents, all(1));
    Lanes variance = all(1);
    if (prior == CORRELATION) {  // in proportion to Pearson's r squared
        const Lanes excess = positive.values.sum - share * total.values;
        const Lanes spread =
            total.squares - total.values * total.values / larger(n_documents, all(1));
        variance = excess * excess / larger(spread, 1e-4f * total.squares + 1e-20f);
    }
    return positive.squares.sum > 0 ? variance : Lanes{};
}
