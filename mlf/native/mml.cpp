// Maximal margin labeling (Kazawa et al. 2005), by coordinate descent on the dual.
//
// A label set L of size n is phi(L) = sum_{k in L} e_k (x) u(n), a K x RANK matrix. Minimise
//     1/2 |W|^2 + C sum_i sum_k max(0, 1 - <W x_i, d_ik>),
// where d_ik is the unit vector from phi(L_i with label k flipped) to phi(L_i).
//
// A visit to a document computes Z = W x_i once, improves all its K multipliers against Z, and
// only then writes to W. Margins that are met with room to spare are skipped until the next check.
#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "kernels.h"
#include "rows.h"

namespace {

constexpr int RANK = 4;
constexpr int MOST_PASSES = 300;
constexpr int SWEEPS_PER_VISIT = 2;
constexpr int PASSES_PER_CHECK = 10;
constexpr float SAFE_MARGIN = 1.15f;
typedef float Quad __attribute__((vector_size(4 * RANK), aligned(4)));

inline float dot(Quad a, Quad b) {
    const Quad products = a * b;
    return (products[0] + products[1]) + (products[2] + products[3]);
}

// d_ik has `kept` in the row of each label of L_i, and `own` more in row k.
struct Direction {
    Quad kept, own;
};

Direction direction(const Quad* sizes, int n, bool removes) {
    const Quad here = sizes[n], there = sizes[removes ? n - 1 : n + 1];
    const Quad kept = here - there, row_k = removes ? here : -there;
    const float length = std::sqrt((n - removes) * dot(kept, kept) + dot(row_k, row_k));
    return {kept / length, (removes ? there : -there) / length};
}

struct Labeling {
    Matrix features;     // M x D
    Matrix truth;        // M x K
    const Quad* sizes;   // u(0) = 0, u(1), ..., to one more than the largest set
    float* multipliers;  // M x K, updated
    Quad* weights;       // D x K, updated; they match the multipliers
    float C;
    float tolerance;     // on the duality gap, as a share of the primal
    uint64_t seed;
};

class Solver {
  public:
    explicit Solver(const Labeling& problem)
        : p(problem), x(p.features), K(p.truth.n_columns), image(K), change(K), is_true(K),
          is_changed(K),
          watched(x.n_rows) {}

    template <int>
    MLF_INLINE int run() {
        std::mt19937_64 random(p.seed);
        std::vector<int32_t> active;
        for (int pass = 0;; pass++) {
            if (pass == MOST_PASSES) return pass;
            if (pass % PASSES_PER_CHECK == 0 && is_solved(active)) return pass;
            // std::shuffle differs between standard libraries.
            for (size_t n = active.size(); n > 1; n--) {
                std::swap(active[n - 1], active[random() % n]);
            }
            for (int32_t i : active) visit(i);
        }
    }

  private:
    const Labeling& p;
    const Matrix& x;
    const int64_t K;
    // Of the document in hand: Z, its change per unit of x, and the sum of Z over the true labels.
    std::vector<Quad> image, change;
    Quad true_total;
    std::vector<char> is_true, is_changed;
    std::vector<std::vector<int32_t>> watched;  // M: the true labels, and those near their margin
    Direction directions[2];  // to add a label, and to remove one
    std::vector<int32_t> open, changed;

    // Find Z, or at least its watched rows. Return |x_i|^2.
    MLF_INLINE float load(int64_t i, bool is_whole) {
        stop_if_cancelled();
        is_whole |= int64_t(watched[i].size()) > K / 4;
        std::fill(image.begin(), image.end(), Quad{});
        float* const totals = reinterpret_cast<float*>(image.data());
        float squared_length = 0;
        for (int64_t e = x.starts[i]; e < x.starts[i + 1]; e++) {
            const float value = x.values[e];
            const Quad* const weights = p.weights + x.columns[e] * K;
            if (is_whole) {
                add_multiple(totals, value, reinterpret_cast<const float*>(weights), K * RANK);
            } else {
                for (int32_t k : watched[i]) image[k] += value * weights[k];
            }
            squared_length += value * value;
        }
        std::fill(is_true.begin(), is_true.end(), false);
        true_total = Quad{};
        for (int64_t e = p.truth.starts[i]; e < p.truth.starts[i + 1]; e++) {
            is_true[p.truth.columns[e]] = true;
            true_total += image[p.truth.columns[e]];
        }
        const int n = p.truth.starts[i + 1] - p.truth.starts[i];
        directions[false] = direction(p.sizes, n, false);
        if (n > 0) directions[true] = direction(p.sizes, n, true);
        return squared_length;
    }

    float margin(int32_t k) const {
        const Direction& d = directions[int(is_true[k])];
        return dot(true_total, d.kept) + dot(image[k], d.own);
    }

    bool needs_watching(int32_t k, float multiplier) const {
        return is_true[k] || multiplier > 0 || margin(k) < SAFE_MARGIN;
    }

    // Measure the duality gap, and list the documents that are on or near a margin.
    MLF_INLINE bool is_solved(std::vector<int32_t>& active) {
        double squared_norm = 0, losses = 0, multipliers = 0;
        active.clear();
        for (int64_t i = 0; i < x.n_rows; i++) {
            if (load(i, true) == 0) continue;  // No W changes an empty document's loss.
            bool is_active = false;
            watched[i].clear();
            for (int32_t k = 0; k < K; k++) {
                const float own = margin(k), multiplier = p.multipliers[i * K + k];
                squared_norm += multiplier * own;
                multipliers += multiplier;
                losses += std::max(0.0f, 1 - own);
                is_active |= multiplier > 0 || own < 1.05f;
                if (needs_watching(k, multiplier)) watched[i].push_back(k);
            }
            if (is_active) active.push_back(i);
        }
        const double primal = squared_norm / 2 + p.C * losses;
        return primal - (multipliers - squared_norm / 2) <= p.tolerance * primal;
    }

    MLF_INLINE void visit(int64_t i) {
        const float squared_length = load(i, false);
        float* multipliers = p.multipliers + i * K;
        open.clear();
        size_t kept = 0;
        for (int32_t k : watched[i]) {
            if (multipliers[k] > 0 || margin(k) < 1) open.push_back(k);
            if (needs_watching(k, multipliers[k])) watched[i][kept++] = k;
        }
        watched[i].resize(kept);
        for (int32_t k : changed) is_changed[k] = false;
        changed.clear();
        const auto add = [&](int32_t k, Quad amount) {
            if (!std::exchange(is_changed[k], true)) {
                changed.push_back(k);
                change[k] = Quad{};
            }
            change[k] += amount;
            image[k] += squared_length * amount;
            if (is_true[k]) true_total += squared_length * amount;
        };
        for (int sweep = 0; sweep < SWEEPS_PER_VISIT; sweep++) {
            for (int32_t k : open) {
                const float wanted = multipliers[k] + (1 - margin(k)) / squared_length;
                const float step = std::clamp(wanted, 0.0f, p.C) - multipliers[k];
                if (step == 0) continue;
                multipliers[k] = std::clamp(wanted, 0.0f, p.C);
                const Direction& d = directions[int(is_true[k])];
                add(k, step * d.own);
                for (int64_t e = p.truth.starts[i]; e < p.truth.starts[i + 1]; e++) {
                    add(p.truth.columns[e], step * d.kept);
                }
            }
        }
        for (int64_t e = x.starts[i]; e < x.starts[i + 1]; e++) {
            Quad* row = p.weights + x.columns[e] * K;
            const float value = x.values[e];
            for (int32_t k : changed) row[k] += value * change[k];
        }
    }
};

}  // namespace

// Return the passes that it took.
int fit_mml(Matrix x, Matrix truth, Span<const float> sizes, Span<float> multipliers,
            Span<float> weights, float C, float tolerance, uint64_t seed) {
    const Labeling problem{x, truth, reinterpret_cast<const Quad*>(sizes.data), multipliers.data,
                           reinterpret_cast<Quad*>(weights.data), C, tolerance, seed};
    return run_vectorised(Solver(problem));
}
