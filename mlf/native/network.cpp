// Adam on the log loss of one hidden layer. network.py documents it.
#include <cmath>

#include "kernels.h"
#include "rows.h"

namespace {

constexpr int BATCH = 256, TILE_ROWS = 4, TILE_COLUMNS = 32;

int64_t rounded_up(int64_t size, int unit) { return (size + unit - 1) / unit * unit; }

// c (m x n) = a (m x k, with rows `stride` apart) . b (k x n). The tiles divide m and n.
template <int WIDTH>
MLF_INLINE void multiply(const float* a, int64_t stride, const float* b, float* c, int64_t m,
                         int64_t k, int64_t n) {
    typedef float Lanes __attribute__((vector_size(4 * WIDTH), aligned(4), may_alias));
    for (int64_t row = 0; row < m; row += TILE_ROWS) {
        for (int64_t column = 0; column < n; column += 2 * WIDTH) {
            Lanes left[TILE_ROWS] = {}, right[TILE_ROWS] = {};
            for (int64_t inner = 0; inner < k; inner++) {
                const Lanes* const from = reinterpret_cast<const Lanes*>(b + inner * n + column);
                MLF_UNROLLED
                for (int r = 0; r < TILE_ROWS; r++) {
                    left[r] += a[(row + r) * stride + inner] * from[0];
                    right[r] += a[(row + r) * stride + inner] * from[1];
                }
            }
            MLF_UNROLLED
            for (int r = 0; r < TILE_ROWS; r++) {
                Lanes* const to = reinterpret_cast<Lanes*>(c + (row + r) * n + column);
                to[0] = left[r], to[1] = right[r];
            }
        }
    }
}

// Standardise `rows` of inputs (N x size) into batch (BATCH x width), and into its transpose.
MLF_INLINE void gather(const float* inputs, int64_t size, const int64_t* rows, const float* shift,
                       const float* scale, int64_t width, float* __restrict batch,
                       float* __restrict transposed) {
    for (int first = 0; first < BATCH; first += 16) {
        for (int b = first; b < first + 16; b++) {
            if (b + 16 < BATCH) prefetch(inputs + rows[b + 16] * size, size + 15);
            const float* const from = inputs + rows[b] * size;
            float* const to = batch + b * width;
            for (int64_t i = 0; i < size; i++) to[i] = (from[i] - shift[i]) * scale[i];
            to[size] = 1;
        }
        for (int64_t i = 0; i <= size; i++) {
            float* const to = transposed + i * BATCH;
            for (int b = first; b < first + 16; b++) to[b] = batch[b * width + i];
        }
    }
}

MLF_INLINE void adam_step(float* __restrict at, const float* __restrict gradient,
                          float* __restrict mean, float* __restrict square, int64_t size,
                          float step_size, float decay) {
    // A dead unit's numbers would decay into subnormals, which are slow.
    const auto flushed = [](float value) { return std::abs(value) < 1e-15f ? 0 : value; };
    for (int64_t n = 0; n < size; n++) {
        const float slope = flushed(gradient[n] + decay * at[n]);
        mean[n] = flushed(mean[n] + 0.1f * (slope - mean[n]));
        square[n] += 0.01f * (slope * slope + 1e-30f - square[n]);
        at[n] = flushed(at[n] - step_size * mean[n] / (std::sqrt(square[n]) + 1e-8f));
    }
}

struct Descent {
    Span<const float> inputs;
    Span<const bool> truth;
    Span<const int64_t> batches;
    Span<const float> shift, scale;
    Span<float> weights, output;
    float rate, penalty;

    // The kernel's copy of `weights` is padded with zeros to (n_rows x width); `output` follows.
    const int64_t n_inputs = shift.size, n_hidden = output.size;
    const int64_t n_rows = rounded_up(n_hidden + 1, TILE_ROWS);
    const int64_t width = rounded_up(n_inputs + 1, TILE_COLUMNS), n_weights = n_rows * width;
    Table<float> at = Table<float>(n_weights + n_hidden), gradient = at, mean = at, square = at;
    Table<float> batch = Table<float>(BATCH * width), transposed = batch;
    Table<float> units = Table<float>(n_rows * BATCH);

    template <int WIDTH>
    MLF_INLINE void find_gradient(const int64_t* rows) {
        gather(inputs.data, n_inputs, rows, shift.data, scale.data, width, batch.data(),
               transposed.data());
        multiply<WIDTH>(&at[0], width, &transposed[0], &units[0], n_rows, n_inputs + 1, BATCH);
        float errors[BATCH], *const direct = &units[n_hidden * BATCH];
        std::copy_n(direct, BATCH, errors);
        for (int64_t h = 0; h < n_hidden; h++) {
            const float outgoing = at[n_weights + h], *const own = &units[h * BATCH];
            for (int b = 0; b < BATCH; b++) errors[b] += outgoing * (own[b] > 0 ? own[b] : 0);
        }
        for (int b = 0; b < BATCH; b++) {
            const float logit = std::clamp(errors[b], -20.f, 20.f);
            direct[b] = errors[b] = (1 / (1 + std::exp(-logit)) - truth[rows[b]]) / BATCH;
        }
        for (int64_t h = 0; h < n_hidden; h++) {
            float* const own = &units[h * BATCH];
            for (int b = 0; b < BATCH; b++) {
                const float error = errors[b];
                own[b] = own[b] > 0 ? error : 0;
            }
        }
        // With g = sum of error . x where a unit fires, its weights get output . g, and its
        // output gets weights . g.
        multiply<WIDTH>(&units[0], BATCH, &batch[0], &gradient[0], n_rows, BATCH, width);
        for (int64_t h = 0; h < n_hidden; h++) {
            float sum = 0;
            for (int64_t n = h * width; n <= h * width + n_inputs; n++) {
                sum += at[n] * gradient[n];
                gradient[n] *= at[n_weights + h];
            }
            gradient[n_weights + h] = sum;
        }
    }

    MLF_INLINE void move(int64_t from, int64_t size, float step_size, float decay) {
        adam_step(&at[from], &gradient[from], &mean[from], &square[from], size, step_size, decay);
    }

    template <int WIDTH>
    MLF_INLINE void run() {
        const int64_t n_steps = batches.size / BATCH, bias = n_hidden * width + n_inputs;
        const int64_t given = n_inputs + 1;
        const auto place = [&](int64_t n) { return n / given * width + n % given; };
        for (int64_t n = 0; n < weights.size; n++) at[place(n)] = weights[n];
        std::copy_n(output.data, n_hidden, at.data() + n_weights);
        for (int64_t step = 1; step <= n_steps; step++) {
            stop_if_cancelled();
            find_gradient<WIDTH>(&batches[(step - 1) * BATCH]);
            const float step_size = rate * (1 - double(step) / n_steps) *
                                    std::sqrt(1 - std::pow(0.99, step)) / (1 - std::pow(0.9, step));
            move(0, bias, step_size, penalty);
            move(bias, 1, step_size, 0);
            if (n_hidden) move(n_weights, n_hidden, step_size, penalty);
        }
        for (int64_t n = 0; n < weights.size; n++) weights[n] = at[place(n)];
        std::copy_n(at.data() + n_weights, n_hidden, output.data);
    }
};

}  // namespace

void descend_network(Span<const float> inputs, Span<const bool> truth, Span<const int64_t> batches,
                     Span<const float> shift, Span<const float> scale, Span<float> weights,
                     Span<float> output, float rate, float penalty) {
    run_vectorised<AVX512>(
        Descent{inputs, truth, batches, shift, scale, weights, output, rate, penalty});
}
