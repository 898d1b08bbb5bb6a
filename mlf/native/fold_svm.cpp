// SVMs for a block of labels against all their negatives. descent.h states the problem.
//
// The working sets grow in rounds. One pass over the matrix lists, for all the block's labels,
// the negatives that may violate the margin. Those with |w.x| under the tolerance, which is most
// for a rare label, are taken to have w.x = 0.
//
// A lane must not train on negatives that were chosen for resembling its held-out positives, or
// it would score those too low. So the pass takes each feature's highest weight in any lane, and
// from that long list every lane admits its own worst violators, by its own weights.
#include "descent.h"

namespace {

constexpr int MOST_ROUNDS = 6;
constexpr float NEAR_MARGIN = 0.03f;  // negatives this near may violate it after the next descent
constexpr float ADMITTED_SHARE =
    0.6f;  // of a full list; a lane that took all would not be choosing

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

struct GrowingLabel : Label {
    std::vector<Violator> violators;
    size_t n_admitted = 0;    // to the whole fit, with its positives
    Lanes least_violation{};  // the w.x above which a negative is near the margin
    bool solved = false;

    // How many negatives a round may list.
    size_t room() const { return 100 + (rounds ? 2 : 3) * n_admitted; }
};

class Solver : Descent {
public:
    explicit Solver(const SvmProblem& problem)
        : Descent(problem), labels(problem.positives.n_rows), passed_over(x.n_rows) {}

    MLF_INLINE SvmFits run() {
        for (int64_t i = 0; i < x.n_rows; i++) passed_over[i] = -problem.open_rows[i];
        for (size_t k = 0; k < labels.size(); k++) {
            start(labels[k], k);
            labels[k].n_admitted = labels[k].members.size();
            for (int32_t document : problem.exceptions.row(k)) passed_over[document] ^= 1 << k;
            for (int32_t document : problem.positives.row(k)) passed_over[document] |= 1 << k;
        }
        const auto unsolved = [](const GrowingLabel& label) { return !label.solved; };
        for (int round = 0; std::any_of(labels.begin(), labels.end(), unsolved); round++) {
            find_violators(round);
            for (size_t k = 0; k < labels.size(); k++) {
                if (!labels[k].solved) improve(labels[k], k);
            }
        }
        SvmFits fits;
        for (Label& label : labels) prune(label);
        for (int lane = 0; lane <= whole; lane++) {
            for (const Label& label : labels) write(label, lane, fits);
        }
        return fits;
    }

private:
    std::vector<GrowingLabel> labels;
    std::vector<uint16_t> passed_over;  // M: a bit for each label, if it is a member or unknown

    // List for each label the negatives outside its working set that may come near the margin.
    MLF_INLINE void find_violators(int round) {
        std::vector<Block> weights(1);  // by place
        Block cut{{all(INFINITY), all(INFINITY)}};
        for (size_t k = 0; k < labels.size(); k++) {
            GrowingLabel& label = labels[k];
            if (label.solved) continue;
            // The first weights only rank documents, so any that shares a feature is listed.
            if (round) label.least_violation = -1 - NEAR_MARGIN - label.bias();
            cut[k] = label.least_violation[whole];
            for (size_t j = 0; j < label.columns.size(); j++) {
                int32_t& place = place_of[label.columns[j]];
                if (!place) {
                    place = weights.size();
                    weights.emplace_back();
                }
                const Lanes weight = label.features[j + 1].weight;
                float highest = weight[whole];
                for (int lane = 0; lane < whole; lane++) highest = std::max(highest, weight[lane]);
                weights[place][k] = highest;
            }
        }
        const float negligible = round ? problem.tolerance : 0;
        int32_t n_negligible[BLOCK] = {};
        for (int64_t i = 0; i < x.n_rows; i++) {
            stop_if_cancelled();
            const int size = entries.select(x, i, place_of.data(), 0);
            Block scores = entries.product(size, weights.data());
            static constexpr uint32_t BIT[BLOCK] = {1,   2,   4,    8,    16,   32,   64,    128,
                                                    256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
            uint32_t violated = 0;
            for (int k = 0; k < BLOCK; k++) {
                const uint32_t outside = (passed_over[i] & BIT[k]) == 0;
                const uint32_t small = std::fabs(scores[k]) <= negligible;
                n_negligible[k] += outside & small;
                violated |= BIT[k] & -(outside & ~small & (scores[k] > cut[k]));
            }
            for (; violated; violated &= violated - 1) {
                const int k = __builtin_ctz(violated);
                std::vector<Violator>& violators = labels[k].violators;
                violators.push_back({scores[k], int32_t(i)});
                // Only the worst will be taken, so the cut can rise.
                if (const size_t room = labels[k].room(); violators.size() > 2 * room) {
                    keep_worst(violators, room + 1);
                    cut[k] = violators.back().score;
                }
            }
        }
        for (size_t k = 0; k < labels.size(); k++) {
            GrowingLabel& label = labels[k];
            if (label.solved) continue;
            forget_places(label);
            const Lanes share = label.n_known / std::max(label.n_known[whole], 1.f);
            label.pull = share * (2 * problem.C * n_negligible[k]);
        }
    }

    // One round: list the worst violators as members, let each lane admit its own, and descend.
    MLF_INLINE void improve(GrowingLabel& label, int k) {
        const size_t room = label.room();
        const bool all_listed = label.violators.size() <= room;
        if (!all_listed) keep_worst(label.violators, room);
        // In the matrix's order, which is quicker to walk, and the same with any standard library.
        std::sort(label.violators.begin(), label.violators.end(),
                  [](auto& a, auto& b) { return a.document < b.document; });
        for (const Violator& violator : label.violators) {
            label.members.push_back({Lanes{}, violator.document, -1, 0});
            passed_over[violator.document] |= 1 << k;
        }
        label.violators.clear();

        const bool complete = admit(label, all_listed ? SIZE_MAX : size_t(ADMITTED_SHARE * room));
        if (label.rounds++ == 0) {
            for (Feature& feature : label.features) feature.weight = Lanes{};
        }
        label.solved = complete || label.rounds == MOST_ROUNDS;
        label.settled =
            descend(label, (label.solved ? 1 : 3) * problem.tolerance, label.solved) && complete;
    }

    // Gather the rows, and let each lane admit the `quota` members that violate its margin most.
    // Return whether the whole fit's working set is now as good as complete.
    MLF_INLINE bool admit(GrowingLabel& label, size_t quota) {
        struct Applicant {
            Lanes score;  // -infinity in a lane that has no use for it
            Member* member;
        };
        std::vector<Applicant> applicants;
        const float negligible = label.rounds ? problem.tolerance : 0;
        Total n_negligible;
        double loss_inside = 0, loss_outside = 0;  // a member's slack is alpha / 2C
        gather_rows(label, [&](const Row& row) MLF_INLINED {
            Member& member = *row.member;
            loss_inside += std::pow(member.alpha[whole] * ridge, 2);
            const Lanes waiting = lanes_of(trains_on(member.document) & ~member.lanes);
            if (!any(waiting > 0)) return true;
            const Lanes score = product(label, row);
            const Lanes small = magnitude(score) <= negligible ? waiting : Lanes{};
            n_negligible += small;
            const auto violates = (waiting > small) & (score > label.least_violation);
            if (!any(violates)) return member.lanes != 0;
            applicants.push_back({violates ? score : all(-INFINITY), &member});
            return true;
        });
        label.pull += 2 * problem.C * n_negligible.sum;

        const float bias = label.bias()[whole];
        bool all_admitted = true;
        std::vector<float> scores;
        for (int lane = 0; lane <= whole; lane++) {
            float cut = -INFINITY;
            if (applicants.size() > quota) {
                scores.clear();
                for (const Applicant& applicant : applicants)
                    scores.push_back(applicant.score[lane]);
                std::nth_element(scores.begin(), scores.end() - quota - 1, scores.end());
                cut = scores.end()[-quota - 1];
            }
            for (const auto& [score, member] : applicants) {
                const bool admitted = score[lane] > cut;
                member->lanes |= admitted << lane;
                if (lane != whole) continue;
                label.n_admitted += admitted;
                loss_outside += std::pow(std::max(1 + score[lane] + bias, 0.f), 2);
            }
            all_admitted = cut == -INFINITY;
        }
        const auto unused = [](const Row& row) { return !row.member->lanes; };
        rows.erase(std::remove_if(rows.begin(), rows.end(), unused), rows.end());
        return label.rounds && all_admitted && loss_outside <= 2 * problem.tolerance * loss_inside;
    }
};

}  // namespace

SvmFits fit_fold_svms(const SvmProblem& problem) { return run_vectorised(Solver(problem)); }
