// Joachims' (2005) structural SVM for F1, by cutting planes, for one label.
//
// Minimise 1/2 |w|^2 + C xi, where for every set F of documents whose truth is flipped
//     sum_{i in F} y_i w.x_i >= (1 - F1 of that labeling) - xi,
// and x_i ends in a constant feature. Each F is a plane, and the dual has a multiplier for each.
//
// Two things make it fast:
// - Planes are sought among a working set of documents. Most negatives lie far beyond the margin;
//   a pass over them all, once the working set is solved, shows whether any must join it.
// - A plane is sought near the best point so far, not at the dual's solution, which jumps about
//   (Ben-Ameur and Neto 2007).
#include <algorithm>
#include <cmath>
#include <new>
#include <numeric>
#include <vector>

#include "matrix.h"

namespace {

using Vector = std::vector<double>;
using Documents = std::vector<int32_t>;

constexpr int MOST_PLANES_SOUGHT = 3000;  // for one value of C
constexpr int MOST_DUAL_STEPS = 2000;
constexpr int MOST_IDLE_ROUNDS = 30;
constexpr size_t LEAST_GROWTH = 200;
constexpr double TOWARD_DUAL = 0.2;

struct Plane {
    Documents flipped;
    double loss = 0;
    double multiplier = 0;
    double violation = 0;  // loss - sum_F y_i w.x_i, at the dual's w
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

// A weight vector, as w = sum_i shares_i y_i x_i, with its scores. Both are kept on the working set.
struct Point {
    Vector shares, scores;
};

class Solver {
  public:
    Solver(const Matrix& features, const bool* truth, double constant)
        : x(features), truth(truth), constant(constant), everyone(x.n_rows),
          is_working(truth, truth + x.n_rows), weights(x.n_columns + 1), planes(1) {
        std::iota(everyone.begin(), everyone.end(), 0);
        best = dual = near = normal = {Vector(x.n_rows), Vector(x.n_rows)};
        for (int32_t i : everyone) {
            if (truth[i]) working.push_back(i);
        }
        planes[0].products = {0};  // It flips nothing, and takes what the others leave of C.
    }

    // Go on from the last C, until the primal is within C * tolerance of the dual.
    int solve(double new_C, double tolerance, double* coefficients) {
        if (new_C < C) {
            for (Plane& plane : planes) plane.multiplier *= new_C / C;
        } else {
            planes[0].multiplier += new_C - C;
        }
        C = new_C;
        int sought = 0;
        solve_dual(tolerance);
        for (;;) {
            score(best, everyone);
            const double violation = most_violated(everyone, truth, best.scores.data()).violation;
            if (gap(best, violation) <= tolerance || sought >= MOST_PLANES_SOUGHT) break;
            grow();
            sought += cut(tolerance, MOST_PLANES_SOUGHT - sought);
        }
        std::copy(weights.begin(), weights.end(), coefficients);
        coefficients[x.n_columns] *= constant;
        return sought;
    }

  private:
    const Matrix& x;
    const bool* truth;
    const double constant;
    Documents everyone, working;
    std::vector<char> is_working;
    Vector weights;
    std::vector<Plane> planes;
    Point best, dual, near, normal;
    double C = 0, dual_value = 0;

    double sign(int32_t i) const { return truth[i] ? 1 : -1; }

    // Set `weights` to the point's, and score `documents` by them.
    void score(Point& point, const Documents& documents) {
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

    // (primal - dual) / C, at a point whose xi is `violation`.
    double gap(const Point& point, double violation) const {
        double squared_norm = 0;
        for (int32_t i : working) squared_norm += point.shares[i] * sign(i) * point.scores[i];
        return violation + (squared_norm / 2 - dual_value) / C;
    }

    // Let the highest of the other negatives join the working set.
    void grow() {
        Documents others;
        for (int32_t i : everyone) {
            if (!is_working[i]) others.push_back(i);
        }
        const size_t growth = std::min(others.size(), std::max(LEAST_GROWTH, working.size() / 4));
        std::stable_sort(others.begin(), others.end(),
                         [&](int32_t a, int32_t b) { return best.scores[a] > best.scores[b]; });
        for (size_t k = 0; k < growth; k++) {
            working.push_back(others[k]);
            is_working[others[k]] = true;
        }
        std::sort(working.begin(), working.end());
        score(dual, working);
    }

    // Solve the problem on the working set. Return how many planes were sought.
    int cut(double tolerance, int most) {
        double best_violation = most_violated(working, truth, best.scores.data()).violation;
        int sought = 0;
        do {
            for (int32_t i : working) {
                near.shares[i] = best.shares[i] + TOWARD_DUAL * (dual.shares[i] - best.shares[i]);
                near.scores[i] = best.scores[i] + TOWARD_DUAL * (dual.scores[i] - best.scores[i]);
            }
            Plane plane = most_violated(working, truth, near.scores.data());
            if (gap(near, plane.violation) < gap(best, best_violation)) {
                std::swap(best, near);
                best_violation = plane.violation;
            }
            // By convexity, a plane that does not cut the dual's point off has shown a better point.
            double known = 0;
            for (const Plane& other : planes) known = std::max(known, other.violation);
            if (plane.loss - margin(plane, dual) > known) add(std::move(plane));
            solve_dual(tolerance);
        } while (++sought < most && gap(best, best_violation) > 0.8 * tolerance);
        return sought;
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
    void solve_dual(double tolerance) {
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
            const size_t to = std::max_element(violations.begin(), violations.end()) - violations.begin();
            const Vector& gaining = planes[to].products;
            size_t from = to;
            double best_gain = 0, moved = 0, slack = 0;
            for (size_t t = 0; t < n; t++) {
                if (multipliers[t] == 0) continue;
                const double slope = violations[to] - violations[t];
                const double curvature = std::max(squares[to] + squares[t] - 2 * gaining[t], 1e-12);
                slack += multipliers[t] * slope;
                if (slope * slope > best_gain * curvature) {
                    best_gain = slope * slope / curvature;
                    moved = std::min(slope / curvature, multipliers[t]);
                    from = t;
                }
            }
            if (slack <= 0.2 * tolerance * C) break;
            multipliers[from] -= moved;
            multipliers[to] += moved;
            const Vector& losing = planes[from].products;
            for (size_t t = 0; t < n; t++) violations[t] -= moved * (gaining[t] - losing[t]);
        }
        dual_value = 0;
        for (int32_t i : working) dual.shares[i] = 0;
        for (size_t t = 0; t < n; t++) {
            planes[t].multiplier = multipliers[t];
            planes[t].violation = violations[t];
            if (multipliers[t] == 0) continue;
            dual_value += multipliers[t] * (planes[t].loss + violations[t]) / 2;
            for (int32_t i : planes[t].flipped) dual.shares[i] += multipliers[t];
        }
        score(dual, working);
    }
};

}  // namespace

// Mark in `flipped` (M) the most violated plane's documents, and return its violation.
MLF_EXPORT double mlf_most_violated(const bool* truth, const double* scores, int64_t n_documents,
                                    bool* flipped) {
    Documents everyone(n_documents);
    std::iota(everyone.begin(), everyone.end(), 0);
    const Plane plane = most_violated(everyone, truth, scores);
    for (int32_t i : plane.flipped) flipped[i] = true;
    return plane.violation;
}

// Fill a row of `coefficients` (n_costs x (D + 1)) and of `planes` for each cost. Return 0, or -1 if
// memory ran out.
MLF_EXPORT int mlf_fit_svm_f(const Matrix* features, const bool* truth, double constant,
                             const double* costs, const double* tolerances, int64_t n_costs,
                             double* coefficients, int32_t* planes) {
    try {
        Solver solver(*features, truth, constant);
        for (int64_t n = 0; n < n_costs; n++, coefficients += features->n_columns + 1) {
            planes[n] = solver.solve(costs[n], tolerances[n], coefficients);
        }
        return 0;
    } catch (const std::bad_alloc&) {
        return -1;
    }
}
