// The sums over all documents that the priors of every label need.
#include "priors.h"

#include <cmath>

// Each fold is summed by itself, in float64, and a lane is the sum of its folds.
void sum_columns(Matrix x, Span<const uint8_t> folds, int n_folds, Span<const bool> open_rows,
                 Span<float> sums) {
    struct Tally {
        double count, all_squares, values, squares;
    };
    Column* const columns = reinterpret_cast<Column*>(sums.data);
    Table<Tally> tallies(x.n_columns);
    for (int fold = 0; fold <= LANES; fold++) {
        bool is_empty = true;
        for (int64_t i = 0; i < x.n_rows; i++) {
            if (folds[i] != fold) continue;
            stop_if_cancelled();
            is_empty = false;
            const double closed = !open_rows[i];
            for (int64_t e = x.starts[i]; e < x.starts[i + 1]; e++) {
                Tally& tally = tallies[x.columns[e]];
                const double value = x.values[e];
                tally.count += 1;
                tally.all_squares += value * value;
                tally.values += closed * value;
                tally.squares += closed * value * value;
            }
        }
        if (is_empty) continue;
        const Lanes lanes = lanes_of(training_lanes(fold, n_folds));
        for (int64_t j = 0; j < x.n_columns; j++) {
            Tally& tally = tallies[j];
            columns[j].values += lanes * float(tally.values);
            columns[j].squares += lanes * float(tally.squares);
            columns[j].typical = all(std::sqrt(tally.all_squares / std::max(tally.count, 1.0)));
            tally.values = tally.squares = 0;
        }
    }
}
