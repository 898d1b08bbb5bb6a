// From features to scores, and from scores to each document's best labels.
#include "matrix.h"

// scores (M x K) += features (M x D) . weights (D x K)
MLF_EXPORT void mlf_add_product(const Matrix* features, const Matrix* weights, float* scores) {
    for (int64_t row = 0; row < features->n_rows; row++, scores += weights->n_columns) {
        for (int64_t entry = features->starts[row]; entry < features->starts[row + 1]; entry++) {
            const int32_t feature = features->columns[entry];
            const float value = features->values[entry];
            const int64_t end = weights->starts[feature + 1];
            for (int64_t weight = weights->starts[feature]; weight < end; weight++) {
                scores[weights->columns[weight]] += value * weights->values[weight];
            }
        }
    }
}

// best (M x width) = the highest columns of each row of scores (M x K), by insertion.
MLF_EXPORT void mlf_best_columns(const float* scores, int64_t n_rows, int64_t n_columns,
                                 int64_t width, int32_t* best) {
    for (int64_t row = 0; row < n_rows; row++, scores += n_columns, best += width) {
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
