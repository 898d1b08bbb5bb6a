// Joachims' (2005) structural SVM for F1, by cutting planes, for one label.
//
// Minimise 1/2 |w|^2 + C xi, where for every set F of documents whose truth is flipped
//     sum_{i in F} y_i w.x_i >= (1 - F1 of that labeling) - xi,
// and x_i ends in a constant feature. Each F is a plane, and the dual has a multiplier for each.
//
// Planes are sought among a working set of documents, since most negatives lie far beyond the
// margin. Once that is solved, a pass over all documents shows whether more must join it.
#include <algorithm>
#include <numeric>

#include "kernels.h"

namespace {

using Vector = std::vector<double>;
using Documents = std::vector<int32_t>;

constexpr int MOST_PLANES = 3000;
constexpr int MOST_DUAL_STEPS = 2000;
constexpr int MOST_IDLE_ROUNDS = 30;
constexpr size_t LEAST_GROWTH = 200;

struct Plane {
    Documents flipped;
    double loss = 0;
    double multiplier = 0;
    double violation = 0;  // loss - sum_F y_i w.x_i, when it was found
    int idle_rounds = 0;
    Vector products;  // of its normal, sum_F y_i x_i, with each plane's
};

// The labeling of `documents` that maximises loss - sum_F y_i score_i. It flips the lowest
// positives and the highest negatives. With more misses a false alarm costs less F1, so the best
// number of false alarms only falls, and one sweep finds it for every number of misses.
Plane most_violated(const Documents& documents, const bool* truth, const double* scores) {
    std::vector<std::pair<double, int32_t>> positives, negatives;  // y_i score_i, and i
    for (int32_t i : documents) {
        if (truth[i]) positives.emplace_back(scores[i], i);
    }
    const double n = positives.size();
    for (int32_t i : documents) {
        // No false alarm adds as much as 1 / 2n to the loss.
        if (!truth[i] && -scores[i] < 0.5 / n) negatives.emplace_back(-scores[i], i);
    }
    std::sort(positives.begin(), positives.end());
    std::sort(negatives.begin(), negatives.end());
    const auto loss = [n](double misses, double alarms) {
        return (misses + alarms) / (2 * n - misses + alarms);
    };

    size_t alarms = negatives.size(), best_misses = 0, best_alarms = 0;
    double margin = 0;
    for (const auto& negative : negatives) margin += negative.first;
    Plane plane;
    for (size_t misses = 0; misses <= positives.size(); misses++) {
        if (misses > 0) margin += positives[misses - 1].first;
        while (alarms > 0 &&
               loss(misses, alarms) - loss(misses, alarms - 1) <= negatives[alarms - 1].first) {
            margin -= negatives[--alarms].first;
        }
        if (loss(misses, alarms) - margin > plane.violation) {
            plane.violation = loss(misses, alarms) - margin;
            best_misses = misses;
            best_alarms = alarms;
        }
    }
    plane.loss = loss(best_misses, best_alarms);
    for (size_t k = 0; k < best_misses; k++) plane.flipped.push_back(positives[k].second);
    for (size_t k = 0; k < best_alarms; k++) plane.flipped.push_back(negatives[k].second);
    return plane;
}

// A vector sum_i shares_i y_i x_i, and its products with the x_i. Both are kept on the working set.
struct Point {
    Vector shares, scores;
};

class Solver {
  public:
    Solver(const Matrix& features, const bool* truth, double constant, double C, double tolerance)
        : x(features), truth(truth), constant(constant), C(C), tolerance(tolerance),
          everyone(x.n_rows), is_working(truth, truth + x.n_rows), weights(x.n_columns + 1),
          planes(1), solution{Vector(x.n_rows), Vector(x.n_rows)}, normal(solution) {
        std::iota(everyone.begin(), everyone.end(), 0);
        for (int32_t i : everyone) {
            if (truth[i]) working.push_back(i);
        }
        // The first plane flips nothing, and holds what the others leave of C.
        planes[0].products = {0};
        planes[0].multiplier = C;
    }

    // Stop when no plane is violated by more than xi + tolerance. The objective is then within
    // C * tolerance of its least. Return how many planes were added.
    int solve(double* coefficients) {
        int added = 0;
        const auto is_needed = [&](const Plane& plane) {
            return plane.violation > slack + tolerance && added < MOST_PLANES;
        };
        const double* scores = solution.scores.data();
        while (is_needed(most_violated(everyone, truth, scores))) {
            grow();
            for (Plane plane; is_needed(plane = most_violated(working, truth, scores)); added++) {
                add(std::move(plane));
                solve_dual();
            }
            score(solution, everyone);
        }
        std::copy(weights.begin(), weights.end(), coefficients);
        coefficients[x.n_columns] *= constant;
        return added;
    }

  private:
    const Matrix& x;
    const bool* truth;
    const double constant, C, tolerance;
    Documents everyone, working;
    std::vector<char> is_working;
    Vector weights;
    std::vector<Plane> planes;
    Point solution, normal;
    double slack = 0;  // xi, as the planes' mean violation under their multipliers

    double sign(int32_t i) const { return truth[i] ? 1 : -1; }

    // Set `weights` to the point's, and score `documents` by them.
    void score(Point& point, const Documents& documents) {
        stop_if_cancelled();
        std::fill(weights.begin(), weights.end(), 0);
        for (int32_t i : working) {
            if (point.shares[i] == 0) continue;
            const double share = sign(i) * point.shares[i];
            for (int64_t e = x.starts[i]; e < x.starts[i + 1]; e++) {
                weights[x.columns[e]] += share * x.values[e];
            }
            weights.back() += share * constant;
        }
        for (int32_t i : documents) {
            double total = constant * weights.back();
            for (int64_t e = x.starts[i]; e < x.starts[i + 1]; e++) {
                total += weights[x.columns[e]] * x.values[e];
            }
            point.scores[i] = total;
        }
    }

    double margin(const Plane& plane, const Point& point) const {
        double total = 0;
        for (int32_t i : plane.flipped) total += sign(i) * point.scores[i];
        return total;
    }

    // Let the highest of the other negatives join the working set.
    void grow() {
        Documents others;
        for (int32_t i : everyone) {
            if (!is_working[i]) others.push_back(i);
        }
        const size_t growth = std::min(others.size(), std::max(LEAST_GROWTH, working.size() / 4));
        const Vector& scores = solution.scores;
        std::stable_sort(others.begin(), others.end(),
                         [&](int32_t a, int32_t b) { return scores[a] > scores[b]; });
        for (size_t k = 0; k < growth; k++) {
            working.push_back(others[k]);
            is_working[others[k]] = true;
        }
        std::sort(working.begin(), working.end());
    }

    void add(Plane plane) {
        for (size_t t = planes.size() - 1; t > 0; t--) {
            planes[t].idle_rounds = planes[t].multiplier > 0 ? 0 : planes[t].idle_rounds + 1;
            if (planes[t].idle_rounds <= MOST_IDLE_ROUNDS) continue;
            planes.erase(planes.begin() + t);
            for (Plane& other : planes) other.products.erase(other.products.begin() + t);
        }
        for (int32_t i : working) normal.shares[i] = 0;
        for (int32_t i : plane.flipped) normal.shares[i] = 1;
        score(normal, working);
        for (Plane& other : planes) {
            other.products.push_back(margin(other, normal));
            plane.products.push_back(other.products.back());
        }
        plane.products.push_back(margin(plane, normal));
        planes.push_back(std::move(plane));
    }

    // Maximise sum_t a_t loss_t - 1/2 |sum_t a_t normal_t|^2 over a >= 0 with sum C, by moving
    // weight between two planes at a time, chosen as in LIBSVM (Fan et al. 2005).
    void solve_dual() {
        const size_t n = planes.size();
        Vector multipliers(n), violations(n), squares(n);
        for (size_t t = 0; t < n; t++) multipliers[t] = planes[t].multiplier;
        for (size_t t = 0; t < n; t++) {
            const Vector& products = planes[t].products;
            squares[t] = products[t];
            violations[t] = planes[t].loss - std::inner_product(products.begin(), products.end(),
                                                                multipliers.begin(), 0.0);
        }
        for (int step = 0; step < MOST_DUAL_STEPS; step++) {
            const size_t to =
                std::max_element(violations.begin(), violations.end()) - violations.begin();
            const Vector& gaining = planes[to].products;
            size_t from = to;
            double best_gain = 0, moved = 0, gap = 0;
            for (size_t t = 0; t < n; t++) {
                if (multipliers[t] == 0) continue;
                const double slope = violations[to] - violations[t];
                const double curvature = std::max(squares[to] + squares[t] - 2 * gaining[t], 1e-12);
                gap += multipliers[t] * slope;
                if (slope * slope > best_gain * curvature) {
                    best_gain = slope * slope / curvature;
                    moved = std::min(slope / curvature, multipliers[t]);
                    from = t;
                }
            }
            if (gap <= 0.2 * tolerance * C) break;
            multipliers[from] -= moved;
            multipliers[to] += moved;
            const Vector& losing = planes[from].products;
            for (size_t t = 0; t < n; t++) violations[t] -= moved * (gaining[t] - losing[t]);
        }
        slack = 0;
        for (int32_t i : working) solution.shares[i] = 0;
        for (size_t t = 0; t < n; t++) {
            planes[t].multiplier = multipliers[t];
            if (multipliers[t] == 0) continue;
            slack += multipliers[t] / C * violations[t];
            for (int32_t i : planes[t].flipped) solution.shares[i] += multipliers[t];
        }
        score(solution, working);
    }
};

}  // namespace

// Mark in `flipped` (M) the most violated plane's documents, and return its violation.
double mark_most_violated(Span<const bool> truth, Span<const double> scores, Span<bool> flipped) {
    Documents everyone(truth.size);
    std::iota(everyone.begin(), everyone.end(), 0);
    const Plane plane = most_violated(everyone, truth.data, scores.data);
    for (int32_t i : plane.flipped) flipped[i] = true;
    return plane.violation;
}

// Fill `coefficients` (D + 1). Return how many planes it took.
int fit_svm_f(Matrix x, Span<const bool> truth, double constant, double C, double tolerance,
              Span<double> coefficients) {
    return Solver(x, truth.data, constant, C, tolerance).solve(coefficients.data);
}
