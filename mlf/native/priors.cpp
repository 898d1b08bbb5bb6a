// The sums over all documents that the priors of every label need.
#include "priors.h"

MLF_HOT static void sum_columns(const Matrix& x, const uint8_t* folds, int n_folds, Sums* sums) {
    for (int64_t i = 0; i < x.n_rows; i++) {
        const Lanes lanes = training_lanes(folds[i], n_folds);
        for (int64_t e = x.starts[i]; e < x.starts[i + 1]; e++)
            sums[x.columns[e]].add(lanes, x.values[e]);
    }
}

MLF_EXPORT void mlf_sum_columns(const Matrix* x, const uint8_t* folds, int n_folds, Sums* sums) {
    sum_columns(*x, folds, n_folds, sums);
}
