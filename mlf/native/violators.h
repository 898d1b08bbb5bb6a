// One pass over the matrix, which finds the negatives near the margins of a block of labels.
//
// Every lane is judged by its own weights. If it trained on negatives that the whole fit chose,
// those would resemble its held-out positives, and it would score these too low.
#pragma once

#include <cmath>

#include "descent.h"

// In each lane, about the `room` negatives with the highest w.x above `cut`.
class Violators {
public:
    struct Violator {
        Lanes score;  // -infinity in a lane that does not want it
        int32_t document;
    };
    std::vector<Violator> found;  // in the matrix's order
    Lanes cut;

    MLF_INLINE void restart(Lanes least, size_t room) {
        found.clear();
        cut = least;
        this->room = room;
        most = 3 * room;
    }

    // Return whether `cut` may have risen.
    MLF_INLINE bool add(Lanes score, int32_t document) {
        found.push_back({score, document});
        if (found.size() < most) return false;
        trim();
        most = 2 * std::max(room, found.size());
        return true;
    }

    // Raise `cut` by bisection, until a little over `room` lie above it.
    MLF_INLINE void trim() {
        if (found.size() <= room) return;
        Lanes high = cut;
        for (const Violator& violator : found) high = larger(high, violator.score);
        const int32_t least = room;
        Counts above_cut = count_above(cut);
        for (int step = 0; step < 20 && any(above_cut > least + least / 4); step++) {
            const Lanes middle = cut + (high - cut) / 4;  // Most scores are low.
            const Counts above = count_above(middle);
            const auto rises = (above > least) & (above_cut > least + least / 4);
            cut = rises ? middle : cut;
            above_cut = rises ? above : above_cut;
            high = rises ? high : middle;
        }
        size_t kept = 0;
        for (const Violator& violator : found) {
            const bool wanted = any(violator.score > cut);
            found[kept] = violator;
            kept += wanted;
        }
        found.resize(kept);
    }

private:
    size_t room, most;

    MLF_INLINE Counts count_above(Lanes bar) const {
        Counts count{};
        for (const Violator& violator : found) count -= violator.score > bar;
        return count;
    }
};

// A bit for each label of the block, in each lane.
struct LabelBits {
    uint16_t lanes[LANES];
};

// The block's labels lie side by side in vectors, so that one walk over a row scores them all.
struct Scan {
    static constexpr int BLOCK = 16, BATCH = 32, AHEAD = 15;
    struct alignas(64) Block {
        float labels[BLOCK];
    };
    struct alignas(64) Packed {
        uint32_t labels[BLOCK];
    };

    const Matrix& x;
    const int n_lanes;
    const int32_t* place_of;       // D
    const LabelBits* passed_over;  // M: where a document is a member, unknown or held out
    const float negligible;        // a smaller |w.x| is counted, and never listed
    const Table<Packed>& weights;  // by place, and then by pair of lanes
    Violators* violators[BLOCK] = {};
    int32_t n_negligible[LANES][BLOCK] = {};

    template <int WIDTH>
    MLF_INLINE void run() {
        if (stride() == 1) return run<WIDTH, 2>();
        return stride() == 3 ? run<WIDTH, 6>() : run<WIDTH, LANES>();
    }

    // The pairs of lanes that `weights` has room for: loops are compiled for these few lengths.
    int stride() const { return n_lanes <= 2 ? 1 : n_lanes <= 6 ? 3 : LANES / 2; }

    // To choose violators bfloat16 is enough, and the pass waits for memory. Two lanes share a
    // word.
    static uint32_t packed(float even, float odd) {
        return (bit_cast<uint32_t>(even) + 0x8000) >> 16 |
               ((bit_cast<uint32_t>(odd) + 0x8000) & 0xffff0000);
    }

    Entries entries{};  // of a batch of rows, so that weights can be fetched ahead of short ones
    int64_t starts[BATCH + 1] = {};

private:
    MLF_INLINE void select_batch(int64_t first) {
        stop_if_cancelled();
        for (int n = 0; n < std::min<int64_t>(BATCH, x.n_rows - first); n++)
            starts[n + 1] = starts[n] + entries.select(x, first + n, place_of, starts[n]);
    }

    template <int WIDTH, int STRIDE>
    MLF_INLINE void run() {
        using Vector = typename Floats<WIDTH>::Vector;
        using Words = typename Floats<WIDTH>::Words;
        Block cuts[STRIDE], scores[STRIDE];
        const auto note_cut = [&](int k) MLF_INLINED {
            for (int lane = 0; lane < STRIDE; lane++)
                cuts[lane].labels[k] = violators[k] ? violators[k]->cut[lane] : INFINITY;
        };
        for (int k = 0; k < BLOCK; k++) note_cut(k);
        const Packed* const table = weights.data();
        for (int64_t i = 0; i < x.n_rows; i++) {
            if (i % BATCH == 0) select_batch(i);
            const int32_t* const places = entries.places.data();
            const float* const values = entries.values.data();
            const int64_t from = starts[i % BATCH], to = starts[i % BATCH + 1];
            for (int first = 0; first < BLOCK; first += WIDTH) {
                Vector sums[STRIDE];
                MLF_UNROLLED for (int lane = 0; lane < STRIDE; lane++) sums[lane] = Vector{};
                for (int64_t e = from; e < to; e++) {
                    if (first == 0)
                        prefetch(table + int64_t(places[e + AHEAD]) * (STRIDE / 2), STRIDE / 2);
                    const Packed* const own = table + int64_t(places[e]) * (STRIDE / 2);
                    MLF_UNROLLED for (int pair = 0; pair < STRIDE / 2; pair++) {
                        const Words both =
                            *reinterpret_cast<const Words*>(own[pair].labels + first);
                        sums[2 * pair] += Vector(both << 16) * values[e];
                        sums[2 * pair + 1] += Vector(both & 0xffff0000) * values[e];
                    }
                }
                MLF_UNROLLED for (int lane = 0; lane < STRIDE; lane++) *
                    reinterpret_cast<Vector*>(scores[lane].labels + first) = sums[lane];
            }
            uint32_t violated[STRIDE], anywhere = 0;
            for (int lane = 0; lane < STRIDE; lane++) {
                violated[lane] = judge<WIDTH>(scores[lane], cuts[lane], ~passed_over[i].lanes[lane],
                                              n_negligible[lane]);
                anywhere |= violated[lane];
            }
            for (; anywhere; anywhere &= anywhere - 1) {
                const int k = __builtin_ctz(anywhere);
                Lanes score = all(-INFINITY);
                MLF_UNROLLED for (int lane = 0; lane < STRIDE; lane++) score[lane] =
                    scores[lane].labels[k];
                typedef uint32_t Bits __attribute__((vector_size(4 * LANES)));
                Bits lanes{};
                MLF_UNROLLED for (int lane = 0; lane < STRIDE; lane++) lanes[lane] = violated[lane];
                if (violators[k]->add((lanes & 1 << k) != 0 ? score : all(-INFINITY), i))
                    note_cut(k);
            }
        }
    }

    // Of the labels `outside`, count those with a negligible score, and return the other violated.
    template <int WIDTH>
    MLF_INLINE uint32_t judge(const Block& scores, const Block& cuts, uint16_t outside,
                              int32_t* __restrict counts) const {
#ifdef __x86_64__
        if (WIDTH == 16) return judge_with_avx512(scores, cuts, outside, counts);
#endif
        static constexpr uint32_t BIT[BLOCK] = {1,   2,   4,    8,    16,   32,   64,    128,
                                                256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
        uint32_t violated = 0;
#pragma GCC unroll 1
        for (int k = 0; k < BLOCK; k++) {
            const uint32_t is_outside = (outside & BIT[k]) != 0;
            const uint32_t small = std::fabs(scores.labels[k]) <= negligible;
            counts[k] += is_outside & small;
            violated |= BIT[k] & -(is_outside & ~small & (scores.labels[k] > cuts.labels[k]));
        }
        return violated;
    }

#ifdef __x86_64__
    MLF_FOR_AVX512 uint32_t judge_with_avx512(const Block& scores, const Block& cuts,
                                              uint16_t outside, int32_t* counts) const {
        const __m512 score = _mm512_load_ps(&scores);
        const __mmask16 small = _mm512_mask_cmp_ps_mask(outside, _mm512_abs_ps(score),
                                                        _mm512_set1_ps(negligible), _CMP_LE_OQ);
        _mm512_mask_storeu_epi32(
            counts, small, _mm512_add_epi32(_mm512_loadu_si512(counts), _mm512_set1_epi32(1)));
        return _mm512_mask_cmp_ps_mask(outside & ~small, score, _mm512_load_ps(&cuts), _CMP_GT_OQ);
    }
#endif
};
