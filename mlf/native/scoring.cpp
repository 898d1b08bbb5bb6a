// From features to scores, and from scores to each document's best labels.
#include "kernels.h"
#include "rows.h"

// scores (M x K) += features (M x D) . weights (D x K)
void add_product(Matrix features, Matrix weights, Span<float> all_scores) {
    float* scores = all_scores.data;
    for (int64_t row = 0; row < features.n_rows; row++, scores += weights.n_columns) {
        stop_if_cancelled();
        for (int64_t entry = features.starts[row]; entry < features.starts[row + 1]; entry++) {
            const int32_t feature = features.columns[entry];
            const float value = features.values[entry];
            const float* weight = weights.values + weights.starts[feature];
            for (int32_t label : weights.row(feature)) scores[label] += value * *weight++;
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

namespace {

float as_float(float value) { return value; }

// From the bits of a finite float16. Scaling by 2^112 rebases the exponent.
float as_float(uint16_t half) {
    const uint32_t bits = uint32_t(half & 0x8000) << 16 | uint32_t(half & 0x7fff) << 13;
    return bit_cast<float>(bits) * 0x1p112f;
}

// The weight of `column` in a row whose columns ascend, by bisection without a branch.
template <typename Weight>
float weight_at(const Csr<Weight>& weights, int32_t label, int32_t column) {
    int32_t at = weights.starts[label];
    for (int32_t size = weights.starts[label + 1] - at; size > 1; size -= size / 2) {
        at += weights.columns[at + size / 2] <= column ? size / 2 : 0;
    }
    return weights.columns[at] == column ? as_float(weights.values[at]) : 0;
}

}  // namespace

// scores (M x C) += features (M x D) . the rows of weights (K x D) that labels (M x C) names
//
// A label's weights are spread out over the columns once for all its documents, or are searched if
// those have far fewer entries. Both ways add the same terms in the same order.
template <typename Weight>
void add_pair_products(Matrix x, Csr<Weight> weights, Span<const int32_t> labels,
                       Span<float> scores) {
    constexpr int SPREAD_PER_SEARCH =
        16;  // weights spread out in the time that one is searched for
    if (!labels.size) return;
    const int64_t width = labels.size / x.n_rows;
    std::vector<uint64_t> pairs(labels.size);  // the label, and then the pair's number
    for (int64_t n = 0; n < labels.size; n++) pairs[n] = uint64_t(labels[n]) << 32 | n;
    std::sort(pairs.begin(), pairs.end());
    const auto row_of = [&](size_t n) { return uint32_t(pairs[n]) / uint32_t(width); };

    thread_local std::vector<float> zeros;  // kept, as clearing it would cost more than a document
    if (int64_t(zeros.size()) < x.n_columns) zeros.resize(x.n_columns);
    float* const spread = zeros.data();
    for (size_t first = 0, last = 0; first < pairs.size(); first = last) {
        stop_if_cancelled();
        const int32_t label = pairs[first] >> 32, from = weights.starts[label],
                      to = weights.starts[label + 1];
        int64_t n_entries = 0;
        for (; last < pairs.size() && int32_t(pairs[last] >> 32) == label; last++)
            n_entries += x.row(row_of(last)).size;
        const auto add_products = [&](auto weight_of) {
            for (size_t n = first; n < last; n++) {
                if (n + 2 < pairs.size()) prefetch_row(x, row_of(n + 2));
                const auto columns = x.row(row_of(n));
                const float* const values = x.values + x.starts[row_of(n)];
                const auto term = [&](int64_t e) { return weight_of(columns[e]) * values[e]; };
                float sum = sum_in_fours(columns.size & ~3, term);
                for (int64_t e = columns.size & ~3; e < columns.size; e++) sum += term(e);
                scores[uint32_t(pairs[n])] += sum;
            }
        };
        if (to - from > SPREAD_PER_SEARCH * n_entries) {
            add_products([&](int32_t column) { return weight_at(weights, label, column); });
            continue;
        }
        for (int32_t e = from; e < to; e++)
            spread[weights.columns[e]] = as_float(weights.values[e]);
        add_products([&](int32_t column) { return spread[column]; });
        for (int32_t e = from; e < to; e++) spread[weights.columns[e]] = 0;
    }
}

template void add_pair_products(Matrix, Csr<float>, Span<const int32_t>, Span<float>);
template void add_pair_products(Matrix, Csr<uint16_t>, Span<const int32_t>, Span<float>);
