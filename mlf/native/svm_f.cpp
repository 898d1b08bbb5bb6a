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
#include "rows.h"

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
    Vector scores;    // of its normal with the first documents of the working set
};

// The labeling of `documents` that maximises loss - sum_F y_i score_i. It flips the lowest
// positives and the highest negatives. With more misses a false alarm costs less F1, so the best
// number of false alarms only falls, and one sweep finds it for every number of misses.
Plane most_violated(const Documents& documents, const bool* truth, const double* scores) {
    std::vector<std::pair<double, int32_t>> positives, negatives;  // y_i score_i, and i
    for (int32_t i : documents) {
        if (truth[i]) positives.emplace_back(scores[i], i);
        if (!truth[i] && scores[i] > 0) negatives.emplace_back(-scores[i], i);
    }
    const auto loss = [n = double(positives.size())](double misses, double alarms) {
        return (misses + alarms) / (2 * n - misses + alarms);
    };
    // Those negatives are flipped in any case. No further one adds more loss than the next would.
    const size_t sure = negatives.size();
    const double most_added = loss(0, sure + 1) - loss(0, sure);
    for (int32_t i : documents) {
        if (!truth[i] && scores[i] <= 0 && -scores[i] < most_added)
            negatives.emplace_back(-scores[i], i);
    }
    std::sort(positives.begin(), positives.end());
    std::sort(negatives.begin() + sure, negatives.end());

    size_t alarms = negatives.size(), best_misses = 0, best_alarms = 0;
    double margin = 0;
    for (const auto& negative : negatives) margin += negative.first;
    Plane plane;
    for (size_t misses = 0; misses <= positives.size(); misses++) {
        if (misses > 0) margin += positives[misses - 1].first;
        while (alarms > sure &&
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
    plane.flipped.reserve(best_misses + best_alarms);
    for (size_t k = 0; k < best_misses; k++) plane.flipped.push_back(positives[k].second);
    for (size_t k = 0; k < best_alarms; k++) plane.flipped.push_back(negatives[k].second);
    return plane;
}

// The first place of the highest value. Four maxima need not wait for each other.
size_t place_of_highest(const Vector& values) {
    double highest[4] = {values[0], values[0], values[0], values[0]};
    size_t n = 0;
    for (; n + 4 <= values.size(); n += 4) {
        for (int k = 0; k < 4; k++) highest[k] = std::max(highest[k], values[n + k]);
    }
    for (; n < values.size(); n++) highest[0] = std::max(highest[0], values[n]);
    const double best = *std::max_element(highest, highest + 4);
    return std::find(values.begin(), values.end() - 1, best) - values.begin();
}

class Solver {
public:
    Solver(const Matrix& x, const bool* truth, double constant, double tolerance)
        : x(x), truth(truth), constant(constant), tolerance(tolerance) {
        std::iota(everyone.begin(), everyone.end(), 0);
        for (int32_t i : everyone) {
            if (truth[i]) admit(i);
        }
        // The first plane flips nothing, and holds what the others leave of C.
        planes[0].products = {0};
    }

    // Go on from the solution for a smaller C. Stop when no plane is violated by more than
    // xi + tolerance: the objective is then within C * tolerance of its least. Return how many
    // planes have been added.
    int solve(double larger_C, double* coefficients) {
        planes[0].multiplier += larger_C - C;
        C = larger_C;
        solve_dual();
        score_working_set();
        score_the_others();
        const auto is_needed = [&](const Plane& plane) {
            return plane.violation > slack + tolerance && added < MOST_PLANES;
        };
        while (is_needed(most_violated(everyone, truth, scores.data()))) {
            if (!is_needed(most_violated(working, truth, scores.data())) || !added) grow();
            for (Plane plane; is_needed(plane = most_violated(working, truth, scores.data()));
                 added++) {
                add(std::move(plane));
                solve_dual();
                score_working_set();
            }
            score_the_others();
        }
        std::copy(weights.begin(), weights.end(), coefficients);
        coefficients[x.n_columns] *= constant;
        return added;
    }

private:
    static constexpr int32_t OUTSIDE = -1;

    const Matrix& x;
    const bool* truth;
    const double constant, tolerance;
    double C = 0;
    int added = 0;
    Vector weights = Vector(x.n_columns + 1);
    Documents everyone = Documents(x.n_rows), working;
    Documents places = Documents(x.n_rows, OUTSIDE);  // in `working`
    Vector scores = Vector(x.n_rows);                 // w.x_i
    std::vector<Plane> planes{1};
    double slack = 0;  // xi, as the planes' mean violation under their multipliers

    double sign(int32_t i) const { return truth[i] ? 1 : -1; }

    void admit(int32_t i) {
        places[i] = working.size();
        working.push_back(i);
    }

    // weights += amount y_i x_i
    void add_row(int32_t i, double amount) {
        const double share = sign(i) * amount;
        double* const totals = weights.data();
        const float* value = x.values + x.starts[i];
        for (int32_t column : x.row(i)) totals[column] += share * *value++;
        weights.back() += share * constant;
    }

    double score(int32_t i) const {
        const auto columns = x.row(i);
        const float* const values = x.values + x.starts[i];
        const auto term = [&](int64_t e) { return weights[columns[e]] * values[e]; };
        double total = sum_in_fours(columns.size & ~3, term);
        for (int64_t e = columns.size & ~3; e < columns.size; e++) total += term(e);
        return total + constant * weights.back();
    }

    // Give a plane the scores of the documents that have joined since it was last asked.
    void complete(Plane& plane) {
        const size_t first = plane.scores.size();
        if (first == working.size()) return;
        plane.scores.resize(working.size());
        std::fill(weights.begin(), weights.end(), 0);
        for (int32_t i : plane.flipped) add_row(i, 1);
        for (size_t n = first; n < working.size(); n++) plane.scores[n] = score(working[n]);
    }

    void score_working_set() {
        Vector totals(working.size());
        for (Plane& plane : planes) {
            if (plane.multiplier == 0 || plane.flipped.empty()) continue;
            complete(plane);
            add_multiple(totals.data(), plane.multiplier, plane.scores.data(), totals.size());
        }
        for (size_t n = 0; n < working.size(); n++) scores[working[n]] = totals[n];
    }

    // This leaves w in `weights`.
    void score_the_others() {
        Vector shares(x.n_rows);
        for (const Plane& plane : planes) {
            for (int32_t i : plane.flipped) shares[i] += plane.multiplier;
        }
        std::fill(weights.begin(), weights.end(), 0);
        for (int32_t i : working) {
            if (shares[i] > 0) add_row(i, shares[i]);
        }
        for (int32_t i : everyone) {
            if (places[i] == OUTSIDE) scores[i] = score(i);
        }
    }

    // Let the highest of the other negatives join the working set.
    void grow() {
        std::vector<std::pair<double, int32_t>> others;
        for (int32_t i : everyone) {
            if (places[i] == OUTSIDE) others.emplace_back(-scores[i], i);
        }
        const size_t growth = std::min(others.size(), std::max(LEAST_GROWTH, working.size() / 4));
        std::nth_element(others.begin(), others.begin() + growth, others.end());
        std::sort(others.begin(), others.begin() + growth);
        for (size_t k = 0; k < growth; k++) admit(others[k].second);
    }

    void add(Plane plane) {
        stop_if_cancelled();
        for (size_t t = planes.size() - 1; t > 0; t--) {
            planes[t].idle_rounds = planes[t].multiplier > 0 ? 0 : planes[t].idle_rounds + 1;
            if (planes[t].idle_rounds <= MOST_IDLE_ROUNDS) continue;
            planes.erase(planes.begin() + t);
            for (Plane& other : planes) other.products.erase(other.products.begin() + t);
        }
        complete(plane);
        Vector margins(working.size());
        for (size_t n = 0; n < working.size(); n++) margins[n] = sign(working[n]) * plane.scores[n];
        const auto product_with = [&](const Plane& other) {
            const Documents& flipped = other.flipped;
            const auto term = [&](int64_t k) { return margins[places[flipped[k]]]; };
            double total = sum_in_fours(flipped.size() & ~3, term);
            for (size_t k = flipped.size() & ~3; k < flipped.size(); k++) total += term(k);
            return total;
        };
        for (Plane& other : planes) {
            other.products.push_back(product_with(other));
            plane.products.push_back(other.products.back());
        }
        plane.products.push_back(product_with(plane));
        planes.push_back(std::move(plane));
    }

    // Maximise sum_t a_t loss_t - 1/2 |sum_t a_t normal_t|^2 over a >= 0 with sum C, by moving
    // weight between two planes at a time, chosen as in LIBSVM (Fan et al. 2005).
    void solve_dual() {
        const size_t n = planes.size();
        Vector multipliers(n), violations(n), squares(n);
        std::vector<size_t> support;  // the planes that have a multiplier
        for (size_t t = 0; t < n; t++) {
            multipliers[t] = planes[t].multiplier;
            violations[t] = planes[t].loss;
            squares[t] = planes[t].products[t];
        }
        for (size_t t = 0; t < n; t++) {
            if (multipliers[t] == 0) continue;
            support.push_back(t);
            add_multiple(violations.data(), -multipliers[t], planes[t].products.data(), n);
        }
        for (int step = 0; step < MOST_DUAL_STEPS; step++) {
            const size_t to = place_of_highest(violations);
            const Vector& gaining = planes[to].products;
            const auto curvature = [&](size_t t) {
                return std::max(squares[to] + squares[t] - 2 * gaining[t], 1e-12);
            };
            size_t from = to;
            double best_gain = 0, gap = 0;
            for (size_t t : support) {
                const double slope = violations[to] - violations[t];
                const double gain = slope * slope / curvature(t);
                gap += multipliers[t] * slope;
                from = gain > best_gain ? t : from;
                best_gain = std::max(best_gain, gain);
            }
            if (gap <= 0.2 * tolerance * C) break;
            const double moved =
                std::min((violations[to] - violations[from]) / curvature(from), multipliers[from]);
            if (multipliers[to] == 0) support.push_back(to);
            multipliers[from] -= moved;
            multipliers[to] += moved;
            if (multipliers[from] == 0)
                support.erase(std::find(support.begin(), support.end(), from));
            const Vector& losing = planes[from].products;
            for (size_t t = 0; t < n; t++) violations[t] -= moved * (gaining[t] - losing[t]);
        }
        slack = 0;
        for (size_t t = 0; t < n; t++) {
            planes[t].multiplier = multipliers[t];
            slack += multipliers[t] / C * violations[t];
        }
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

// For each of the ascending `costs`, fill a row of `coefficients` (D + 1), and say in `planes` how
// many that took.
void fit_svm_f(Matrix x, Span<const bool> truth, double constant, Span<const double> costs,
               double tolerance, Span<double> coefficients, Span<int32_t> planes) {
    Solver solver(x, truth.data, constant, tolerance);
    for (int64_t n = 0; n < costs.size; n++)
        planes[n] = solver.solve(costs[n], &coefficients[n * (x.n_columns + 1)]);
}
