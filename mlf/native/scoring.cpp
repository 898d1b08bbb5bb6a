// From features to scores, and from scores to each document's best labels.
#include "kernels.h"

// scores (M x K) += features (M x D) . weights (D x K)
void add_product(Matrix features, Matrix weights, Span<float> all_scores) {
    float* scores = all_scores.data;
    for (int64_t row = 0; row < features.n_rows; row++, scores += weights.n_columns) {
        for (int64_t entry = features.starts[row]; entry < features.starts[row + 1]; entry++) {
            const int32_t feature = features.columns[entry];
            const float value = features.values[entry];
            const int64_t end = weights.starts[feature + 1];
            for (int64_t weight = weights.starts[feature]; weight < end; weight++) {
                scores[weights.columns[weight]] += value * weights.values[weight];
            }
        }
    }
}

// best (M x width) = the highest columns of each row of scores (M x K), by insertion.
void best_columns(Span<const float> all_scores, int64_t n_columns, int64_t width,
                  Span<int32_t> all_best) {
    for (int64_t row = 0; row < all_scores.size / n_columns; row++) {
        const float* const scores = &all_scores[row * n_columns];
        int32_t* const best = &all_best[row * width];
        const auto insert = [&](int32_t column, int64_t place) {
            for (; place > 0 && scores[best[place - 1]] < scores[column]; place--) {
                best[place] = best[place - 1];
            }
            best[place] = column;
        };
        for (int32_t column = 0; column < width; column++) insert(column, column);
        float last = scores[best[width - 1]];
        for (int32_t column = width; column < n_columns; column++) {
            if (scores[column] > last) {
                insert(column, width - 1);
                last = scores[best[width - 1]];
            }
        }
    }
}
