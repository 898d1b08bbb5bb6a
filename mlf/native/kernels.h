// What module.cpp gives to Python. A Span that is not const is written to.
#pragma once

#include <tuple>
#include <vector>

#include "matrix.h"

// Rows of weights as CSR starts, columns and values; their biases; each label's rounds, and
// whether it settled before a cap.
using Fits = std::tuple<std::vector<int32_t>, std::vector<int32_t>, std::vector<float>,
                        std::vector<float>, std::vector<int32_t>, std::vector<uint8_t>>;

void sum_columns(Matrix x, Span<const uint8_t> folds, int n_folds, Span<float> sums);
Fits fit_fold_svms(Matrix x, Span<const uint8_t> folds, int n_folds, Span<const float> sums,
                   Matrix positives, int prior, float C, float tolerance, float least_effect,
                   uint64_t seed);
int fit_mml(Matrix x, Matrix truth, Span<const float> sizes, Span<float> multipliers,
            Span<float> weights, float C, float tolerance, uint64_t seed);
int fit_svm_f(Matrix x, Span<const bool> truth, double constant, double C, double tolerance,
              Span<double> coefficients);
double mark_most_violated(Span<const bool> truth, Span<const double> scores, Span<bool> flipped);
void add_product(Matrix features, Matrix weights, Span<float> scores);
void best_columns(Span<const float> scores, int64_t n_columns, int64_t width, Span<int32_t> best);
int64_t number_words(Span<const uint8_t> text, Span<const int64_t> bounds, Span<int32_t> ids,
                     Span<int64_t> starts, Span<uint8_t> spelling);
