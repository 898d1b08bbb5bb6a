// The sums over all documents that the priors of every label need.
#include "priors.h"

#include "kernels.h"

MLF_HOT void sum_columns(Matrix x, Span<const uint8_t> folds, int n_folds, Span<float> sums) {
    struct Tally {
        Sums sums;
        Total count;
    };
    std::vector<Tally> tallies(x.n_columns);
    for (int64_t i = 0; i < x.n_rows; i++) {
        const Lanes lanes = training_lanes(folds[i], n_folds);
        for (int64_t e = x.starts[i]; e < x.starts[i + 1]; e++) {
            tallies[x.columns[e]].sums.add(lanes, x.values[e]);
            tallies[x.columns[e]].count += lanes;
        }
    }
    Column* column = reinterpret_cast<Column*>(sums.data);
    for (const auto& [added, count] : tallies)
        *column++ = {count.sum, added.values.sum, added.squares.sum};
}
