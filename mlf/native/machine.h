// What a kernel asks of the process: which vector instructions to use, and whether to stop.
#pragma once

#include <atomic>
#include <stdexcept>

// Each gives the same bits: lanes are never summed in another order, and nothing is fused.
enum Instructions : int { BASELINE, AVX2, AVX512 };

#ifdef __x86_64__
inline Instructions best_instructions() {
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2")) return BASELINE;
    return __builtin_cpu_supports("avx512f") ? AVX512 : AVX2;
}
#define MLF_FOR_AVX2 __attribute__((target("avx2"), flatten))
#else
inline Instructions best_instructions() { return BASELINE; }
#define MLF_FOR_AVX2
#endif

// Clang's `flatten` goes one call deep, so whatever lies deeper and is hot carries this.
#define MLF_INLINED __attribute__((always_inline))
#define MLF_INLINE MLF_INLINED inline

inline std::atomic<int> instructions{best_instructions()};

// Return `work.run()`, of which there is a second copy for machines with AVX2.
template <typename Work>
MLF_FOR_AVX2 auto run_with_avx2(Work& work) {
    return work.run();
}
template <typename Work>
auto run_vectorised(Work&& work) {
    return instructions >= AVX2 ? run_with_avx2(work) : work.run();
}

struct Cancelled : std::runtime_error {
    Cancelled() : std::runtime_error("the work was cancelled") {}
};

inline std::atomic<bool> cancelled{false};

inline void stop_if_cancelled() {
    if (cancelled.load(std::memory_order_relaxed)) throw Cancelled();
}
