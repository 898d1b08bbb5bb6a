// Squared-hinge SVMs for a block of labels, on every fold at once.
//
// For each label and each lane (a fold's training part, or the whole), minimise
//     1/2 sum_j w_j^2 / s_j + 1/2 b^2 + C sum_i max(0, 1 - y_i (w.x_i + b))^2
// by coordinate descent on the dual (Hsieh et al. 2008), where w_j = s_j sum_i alpha_i y_i x_ij.
//
// Four things make it fast:
// - The folds are SIMD lanes, so one walk over a document updates all their models.
// - s_j is 0 for a feature that no positive has. The rest are renumbered and fit in the cache.
// - Only a working set of negatives is visited. It grows by those that violate the margin, which
//   one pass over the matrix finds for all the block's labels.
// - Most negatives of a rare label have |w.x| under the tolerance. Those n outside the working set
//   are taken to have w.x = 0, which makes their loss one term, C n max(0, 1 + b)^2.
#include <algorithm>
#include <cmath>

#include "kernels.h"
#include "priors.h"

namespace {

struct Problem {
    Matrix features;            // M x D
    Matrix positives;           // B x M: each label's documents
    const uint8_t* folds;       // M: the lane that holds each document out, or LANES
    const Column* column_sums;  // D: over each lane's documents
    int32_t n_folds;            // lane n_folds is the fit on all documents
    Prior prior;
    float C;
    float tolerance;     // on |change in alpha| / |alpha| over one pass
    float least_effect;  // weights that typically move a score less are dropped
    uint64_t seed;
};

constexpr int BLOCK = 2 * LANES;
constexpr uint32_t BIT[BLOCK] = {1,   2,   4,    8,    16,   32,   64,    128,
                                 256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
constexpr int MOST_ROUNDS = 6;
constexpr int MOST_PASSES = 60;
constexpr float LEAST_VARIANCE = 0.03f;  // beside a mean of 1 over the positives' features
constexpr float NEAR_MARGIN = 0.03f;     // negatives this near may violate it in another lane
constexpr float FAR_FROM_MARGIN = 0.15f;

struct Member {
    Lanes alpha;
    int32_t document;
    float y;
};

struct Feature {
    Lanes weight;
    Lanes variance;
};

struct Entry {
    int32_t feature;
    float value;
};

struct Row {
    Lanes step_size;  // 0 in a lane that holds the document out
    Member* member;
    int64_t start, end;  // of its entries
};

struct Violator {
    float score;
    int32_t document;
    bool operator<(const Violator& other) const {  // worst first
        return score != other.score ? score > other.score : document < other.document;
    }
};

// Leaves the least bad of them last.
void keep_worst(std::vector<Violator>& violators, size_t n) {
    std::nth_element(violators.begin(), violators.begin() + n - 1, violators.end());
    violators.resize(n);
}

struct Label {
    std::vector<Member> members;   // the working set, positives first
    std::vector<int32_t> columns;  // of the features below, ascending
    std::vector<Feature> features;
    std::vector<Violator> violators;
    Total alpha_sum{};  // sum_i alpha_i y_i
    Lanes pull{};       // 2 C n, for the n negatives that are taken to have w.x = 0
    int rounds = 0;
    bool solved = false;
    bool settled = true;  // false if a cap on rounds or passes stopped it

    // The b that minimises 1/2 b^2 + pull/2 max(0, 1 + b)^2 - b alpha_sum.
    Lanes bias() const {
        const Lanes sum = alpha_sum.sum;
        return -larger(-sum, (pull - sum) / (1 + pull));
    }
};

// One feature's weights in the whole fit of each label.
struct alignas(64) BlockWeights {
    Lanes half[2];
    float& operator[](int label) { return reinterpret_cast<float*>(half)[label]; }
};

// SplitMix64: the standard library's shuffles differ between platforms.
uint32_t random_below(uint32_t bound, uint64_t& state) {
    uint64_t z = state += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return ((z ^ (z >> 31)) >> 32) * bound >> 32;
}

class Solver {
public:
    explicit Solver(const Problem& problem)
        : problem(problem),
          x(problem.features),
          whole(problem.n_folds),
          labels(problem.positives.n_rows),
          in_working_set(x.n_rows),
          local(x.n_columns) {
        for (int fold = 0; fold <= LANES; fold++) trains[fold] = training_lanes(fold, whole);
        Total count{};
        for (int64_t i = 0; i < x.n_rows; i++) count += trains_on(i);
        n_documents = count.sum;
    }

    MLF_HOT Fits solve() {
        for (size_t k = 0; k < labels.size(); k++) start(k);
        const auto unsolved = [](const Label& label) { return !label.solved; };
        for (int round = 0; std::any_of(labels.begin(), labels.end(), unsolved); round++) {
            find_violators(round);
            for (size_t k = 0; k < labels.size(); k++) {
                if (labels[k].solved) continue;
                if (round == 0)
                    for (Feature& feature : labels[k].features) feature.weight = Lanes{};
                labels[k].solved = grow_working_set(k, round);
                labels[k].rounds++;
                descend(labels[k]);
            }
        }
        Fits fits;
        auto& [starts, columns, values, biases, rounds, settled] = fits;
        starts.push_back(0);
        for (int lane = 0; lane <= whole; lane++) {
            for (const Label& label : labels) write(label, lane, fits);
        }
        for (const Label& label : labels) {
            rounds.push_back(label.rounds);
            settled.push_back(label.settled);
        }
        return fits;
    }

private:
    const Problem& problem;
    const Matrix& x;
    const int whole;
    const float ridge = 1 / (2 * problem.C);  // what the squared hinge adds to the dual's diagonal
    Lanes trains[LANES + 1];                  // by a document's fold
    Lanes n_documents{};
    std::vector<Label> labels;
    std::vector<uint16_t> in_working_set;  // M: a bit for each label
    std::vector<int32_t> local;            // D: a column's place in a short list, plus 1; else 0
    std::vector<Entry> entries;            // the working set's rows, renumbered

    Lanes trains_on(int64_t document) const { return trains[problem.folds[document]]; }

    // Choose the label's features and their variances. The first weights are the positives' sum.
    void start(int k) {
        Label& label = labels[k];
        struct Tally {
            int32_t column;
            Sums sums;
        };
        std::vector<Tally> tallies;
        Total n_positives{};
        for (int64_t p = problem.positives.starts[k]; p < problem.positives.starts[k + 1]; p++) {
            const int32_t document = problem.positives.columns[p];
            const Lanes lanes = trains_on(document);
            label.members.push_back({Lanes{}, document, 1});
            n_positives += lanes;
            in_working_set[document] |= 1 << k;
            for (int64_t e = x.starts[document]; e < x.starts[document + 1]; e++) {
                int32_t& place = local[x.columns[e]];
                if (!place) {
                    tallies.push_back(Tally{x.columns[e], Sums{}});
                    place = tallies.size();
                }
                tallies[place - 1].sums.add(lanes, x.values[e]);
            }
        }
        std::sort(tallies.begin(), tallies.end(),
                  [](auto& a, auto& b) { return a.column < b.column; });

        // Scale the variances so that the positives keep their mean squared length.
        std::vector<Feature> features(tallies.size());
        Total plain{}, scaled{};
        for (size_t j = 0; j < tallies.size(); j++) {
            const Sums& positive = tallies[j].sums;
            const Column& total = problem.column_sums[tallies[j].column];
            features[j].variance =
                prior_variance(problem.prior, positive, n_positives.sum, total, n_documents);
            plain += positive.squares.sum;
            scaled += positive.squares.sum * features[j].variance;
        }
        const Lanes scale = plain.sum / larger(scaled.sum, all(1e-12f));
        for (size_t j = 0; j < tallies.size(); j++) {
            local[tallies[j].column] = 0;
            Lanes variance = features[j].variance * scale;
            variance = variance >= LEAST_VARIANCE ? variance : Lanes{};
            if (!any(variance > 0)) continue;
            label.columns.push_back(tallies[j].column);
            label.features.push_back({variance * tallies[j].sums.values.sum, variance});
        }
    }

    // List for each label the negatives outside its working set that come near the margin.
    void find_violators(int round) {
        std::vector<BlockWeights> weights(1);  // row 0 stays zero, for columns that no label has
        BlockWeights cut{{all(INFINITY), all(INFINITY)}};
        for (size_t k = 0; k < labels.size(); k++) {
            Label& label = labels[k];
            if (label.solved) continue;
            // The first weights only rank documents, so any that shares a feature is listed.
            cut[k] = round ? -1 - NEAR_MARGIN - label.bias()[whole] : 0;
            for (size_t j = 0; j < label.columns.size(); j++) {
                int32_t& place = local[label.columns[j]];
                if (!place) {
                    place = weights.size();
                    weights.emplace_back();
                }
                weights[place][k] = label.features[j].weight[whole];
            }
        }
        const float negligible = round ? problem.tolerance : 0;
        int32_t n_negligible[BLOCK] = {};
        for (int64_t i = 0; i < x.n_rows; i++) {
            Lanes low{}, high{};
            for (int64_t e = x.starts[i]; e < x.starts[i + 1]; e++) {
                const BlockWeights& row = weights[local[x.columns[e]]];
                low += row.half[0] * x.values[e];
                high += row.half[1] * x.values[e];
            }
            BlockWeights scores{{low, high}};
            uint32_t violated = 0;
            for (int k = 0; k < BLOCK; k++) {
                const uint32_t outside = (in_working_set[i] & BIT[k]) == 0;
                const uint32_t small = std::fabs(scores[k]) <= negligible;
                n_negligible[k] += outside & small;
                violated |= BIT[k] & -(outside & ~small & (scores[k] > cut[k]));
            }
            for (; violated; violated &= violated - 1) {
                const int k = __builtin_ctz(violated);
                std::vector<Violator>& violators = labels[k].violators;
                violators.push_back({scores[k], int32_t(i)});
                // Only the worst will be taken, so the cut can rise.
                if (const size_t room = room_for(labels[k], round); violators.size() > 2 * room) {
                    keep_worst(violators, room + 1);
                    cut[k] = violators.back().score;
                }
            }
        }
        for (size_t k = 0; k < labels.size(); k++) {
            if (labels[k].solved) continue;
            for (int32_t column : labels[k].columns) local[column] = 0;
            labels[k].pull = n_documents * (2 * problem.C * n_negligible[k] / x.n_rows);
        }
    }

    static size_t room_for(const Label& label, int round) {
        return 100 + (round ? 2 : 3) * label.members.size();
    }

    // Take in the worst violators. Return whether the working set is now as good as complete.
    bool grow_working_set(int k, int round) {
        Label& label = labels[k];
        const size_t room = room_for(label, round);
        const bool all_fit = label.violators.size() <= room;
        if (!all_fit) keep_worst(label.violators, room);
        // In the matrix's order, which is quicker to walk, and the same with any standard library.
        std::sort(label.violators.begin(), label.violators.end(),
                  [](auto& a, auto& b) { return a.document < b.document; });

        const float bias = label.bias()[whole];
        double loss_inside = 0, loss_outside = 0;  // a member's slack is alpha / 2C
        for (const Member& member : label.members) {
            loss_inside += std::pow(member.alpha[whole] / (2 * problem.C), 2);
        }
        for (const Violator& violator : label.violators) {
            loss_outside += std::pow(std::max(1 + violator.score + bias, 0.f), 2);
            label.members.push_back({Lanes{}, violator.document, -1});
            in_working_set[violator.document] |= 1 << k;
        }
        label.violators.clear();
        const bool complete =
            int64_t(label.members.size()) == x.n_rows ||
            (round && all_fit && loss_outside <= 2 * problem.tolerance * loss_inside);
        if (!complete && round == MOST_ROUNDS - 1) label.settled = false;
        return complete || !label.settled;
    }

    // Copy the working set's rows into `entries`, with only the label's features.
    std::vector<Row> gather_rows(Label& label) {
        const Feature* const features = label.features.data();
        for (size_t j = 0; j < label.columns.size(); j++) local[label.columns[j]] = j + 1;

        std::vector<Row> rows;
        rows.reserve(label.members.size());
        int64_t size = 0;
        for (Member& member : label.members) {
            if (rows.size() + 16 < label.members.size()) {
                __builtin_prefetch(x.starts + (&member)[16].document);
                __builtin_prefetch(problem.folds + (&member)[16].document);
                const int64_t soon = x.starts[(&member)[6].document];
                for (int64_t e = soon; e < soon + 64; e += 16) {
                    __builtin_prefetch(x.columns + e);
                    __builtin_prefetch(x.values + e);
                }
            }
            const int64_t start = size, from = x.starts[member.document],
                          to = x.starts[member.document + 1];
            if (int64_t(entries.size()) < size + to - from) entries.resize(2 * (size + to - from));
            for (int64_t e = from; e < to; e++) {  // without a branch, which would be unpredictable
                const int32_t place = local[x.columns[e]];
                entries[size] = {place - 1, x.values[e]};
                size += place != 0;
            }
            Lanes curvature = all(1 + ridge);
            for (int64_t e = start; e < size; e++) {
                curvature +=
                    features[entries[e].feature].variance * (entries[e].value * entries[e].value);
            }
            rows.push_back({trains_on(member.document) / curvature, &member, start, size});
        }
        for (int32_t column : label.columns) local[column] = 0;
        return rows;
    }

    // Each step is alpha_i = max(0, alpha_i - gradient_i / curvature_i), in all lanes at once.
    void descend(Label& label) {
        const float tolerance = (label.solved ? 1 : 3) * problem.tolerance;
        Feature* const features = label.features.data();
        std::vector<Row> rows = gather_rows(label);
        uint64_t random = problem.seed;
        Lanes bias = label.bias();
        size_t active = rows.size();  // Rows far from the margin wait behind these.
        for (int pass = 0; pass < MOST_PASSES; pass++) {
            for (size_t n = active; n > 1; n--)
                std::swap(rows[n - 1], rows[random_below(n, random)]);
            Total change{}, length{};
            size_t kept = 0;
            for (size_t n = 0; n < active; n++) {
                if (n + 4 < active) {
                    for (int e = 0; e < 24; e += 8)
                        __builtin_prefetch(entries.data() + rows[n + 4].start + e);
                    __builtin_prefetch(rows[n + 4].member);
                }
                const Row row = rows[n];
                const Entry *const begin = entries.data() + row.start, *const end =
                                                                           entries.data() + row.end;
                Member& member = *row.member;
                Lanes score = bias;
                for (auto e = begin; e < end; e++) score += features[e->feature].weight * e->value;

                const Lanes gradient = score * member.y - 1 + member.alpha * ridge;
                const Lanes alpha = larger(member.alpha - gradient * row.step_size, Lanes{});
                const Lanes step = (alpha - member.alpha) * member.y;
                member.alpha = alpha;
                change += step * step;
                length += alpha * alpha;
                if (any(step != 0)) {
                    label.alpha_sum += step;
                    bias = label.bias();
                    for (auto e = begin; e < end; e++) {
                        features[e->feature].weight +=
                            features[e->feature].variance * (step * e->value);
                    }
                }
                if (pass < 2 ||
                    any((row.step_size > 0) & ((alpha > 0) | (gradient < FAR_FROM_MARGIN)))) {
                    std::swap(rows[kept++], rows[n]);
                }
            }
            const bool settled = !any(change.sum > tolerance * tolerance * length.sum);
            if (settled && (active == rows.size() || !label.solved)) return;
            active = settled ? rows.size() : kept;
        }
        if (label.solved) label.settled = false;
    }

    void write(const Label& label, int lane, Fits& fits) const {
        auto& [starts, columns, values, biases, rounds, settled] = fits;
        for (size_t j = 0; j < label.columns.size(); j++) {
            const float weight = label.features[j].weight[lane];
            if (weight == 0) continue;
            const Column& sums = problem.column_sums[label.columns[j]];
            const float typical_value = std::sqrt(sums.squares[lane] / sums.count[lane]);
            if (std::fabs(weight) * typical_value > problem.least_effect) {
                columns.push_back(label.columns[j]);
                values.push_back(weight);
            }
        }
        starts.push_back(columns.size());
        biases.push_back(label.bias()[lane]);
    }
};

}  // namespace

Fits fit_fold_svms(Matrix x, Span<const uint8_t> folds, int n_folds, Span<const float> sums,
                   Matrix positives, int prior, float C, float tolerance, float least_effect,
                   uint64_t seed) {
    const auto columns = reinterpret_cast<const Column*>(sums.data);
    return Solver({x, positives, folds.data, columns, n_folds, Prior(prior), C, tolerance,
                   least_effect, seed})
        .solve();
}
