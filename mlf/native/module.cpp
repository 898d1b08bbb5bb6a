// The boundary with Python. An array of the wrong type or layout is refused, never copied.
#include <nanobind/ndarray.h>
#include <nanobind/stl/tuple.h>

#include "kernels.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace nanobind::detail {

template <typename T>
struct type_caster<Span<T>> {
    using Array = ndarray<T, c_contig, device::cpu>;
    NB_TYPE_CASTER(Span<T>, make_caster<Array>::Name)
    Array array;

    bool from_python(handle source, uint32_t, cleanup_list*) noexcept {
        if (!try_cast(source, array, false)) return false;
        value = {array.data(), int64_t(array.size())};
        return true;
    }
};

template <typename T>
struct type_caster<Csr<T>> {
    using Parts = std::tuple<Span<const int32_t>, Span<const int32_t>, Span<const T>, int64_t>;
    NB_TYPE_CASTER(Csr<T>, make_caster<Parts>::Name)
    make_caster<Parts> parts;

    bool from_python(handle source, uint32_t flags, cleanup_list* cleanup) noexcept {
        if (!parts.from_python(source, flags, cleanup)) return false;
        const auto [starts, columns, values, n_columns] = parts.operator Parts();
        value = {starts.data, columns.data, values.data, starts.size - 1, n_columns};
        return starts.size && starts[value.n_rows] <= std::min(columns.size, values.size);
    }
};

// A returned vector becomes a NumPy array that owns it.
template <typename T>
struct type_caster<std::vector<T>> {
    using Array = ndarray<numpy, T, ndim<1>>;
    NB_TYPE_CASTER(std::vector<T>, make_caster<Array>::Name)

    static handle from_cpp(Value&& vector, rv_policy, cleanup_list*) {
        Value* const kept = new Value(std::move(vector));
        const capsule owner(kept, [](void* kept) noexcept { delete static_cast<Value*>(kept); });
        return Array(kept->data(), {kept->size()}, owner).cast().release();
    }
};

template <>
struct type_caster<SvmProblem> {
    using Parts = std::tuple<Matrix, Span<const uint8_t>, int, Span<const float>, Pattern, Pattern,
                             Span<const bool>, int, float, float, float, uint64_t>;
    NB_TYPE_CASTER(SvmProblem, make_caster<Parts>::Name)
    make_caster<Parts> parts;

    bool from_python(handle source, uint32_t flags, cleanup_list* cleanup) noexcept {
        if (!parts.from_python(source, flags, cleanup)) return false;
        value =
            std::apply([](auto... part) { return SvmProblem{part...}; }, parts.operator Parts());
        return true;
    }
};

template <>
struct type_caster<SvmFits> {
    NB_TYPE_CASTER(SvmFits, const_name("tuple"))

    static handle from_cpp(SvmFits&& fits, rv_policy, cleanup_list*) {
        return nanobind::make_tuple(std::move(fits.starts), std::move(fits.columns),
                                    std::move(fits.values), std::move(fits.biases),
                                    std::move(fits.rounds), std::move(fits.settled))
            .release();
    }
};

}  // namespace nanobind::detail

#define KERNEL(name) module.def(#name, name, without_gil)

NB_MODULE(_kernels, module) {
    const nanobind::call_guard<nanobind::gil_scoped_release> without_gil;
    nanobind::exception<Cancelled>(module, "Cancelled", PyExc_KeyboardInterrupt);
    module.def("set_cancelled", [](bool value) { cancelled = value; });
    module.def("release_memory", [] {
#ifdef __GLIBC__
        malloc_trim(0);
#endif
    });
    module.def("limit_instructions", [](int most) {
        return instructions = std::clamp<int>(most, BASELINE, best_instructions());
    });
    module.def("add_pair_products", add_pair_products<float>, without_gil);
    module.def("add_pair_products", add_pair_products<uint16_t>, without_gil);
    KERNEL(sum_columns);
    KERNEL(fit_fold_svms);
    KERNEL(fit_pair_svms);
    KERNEL(build_index);
    KERNEL(search_index);
    KERNEL(fit_logistic);
    KERNEL(climb_smooth_f1);
    KERNEL(fit_hinge);
    KERNEL(fit_mml);
    KERNEL(fit_svm_f);
    KERNEL(mark_most_violated);
    KERNEL(add_product);
    KERNEL(best_columns);
    KERNEL(descend_network);
    KERNEL(best_phrases);
    KERNEL(number_words);
}
