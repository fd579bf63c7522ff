// restride.hpp.
#include <restride.hpp>

#include <complex>
#include <numeric>
#include <vector>
#if __has_include(<mdspan>)
#include <mdspan>
#endif

#include "counting.h"

using restride::Span;

// Another library's span: its rank is static, and its sizes have another type.
struct Columns {
    using reference = int &;
    int *items;
    static constexpr int rank() { return 2; }
    unsigned extent(int axis) const { return axis == 0 ? 2 : 3; }
    unsigned stride(int axis) const { return axis == 0 ? 1 : 2; }
    int *const &data_handle() const { return items; }
};

template <class Call> bool throws(restride_status status, const char *cause, Call call) {
    try {
        call();
    } catch (const restride::Error &error) {
        return error.status() == status && strstr(error.what(), cause);
    }
    return false;
}

static void small_copies() {
    const int rows[] = {1, 2, 3, 4, 5, 6};
    std::array<int, 6> result{};
    ALLOCATES_NOTHING(restride::copy(Span<const int, 2>{rows, {2, 3}, {3, 1}}, Columns{result.data()}));
    CHECK((result == std::array{1, 4, 2, 5, 3, 6}));
    ALLOCATES_NOTHING(restride::copy(Span<const int, 2>{rows + 2, {2, 3}, {0, -1}},
                                     Span<int, 2>{&result[3], {2, 3}, {-3, 1}}));
    CHECK((result == std::array{3, 2, 1, 3, 2, 1}));
    restride::copy(Span<const int, 0>{rows + 5, {}, {}}, Span<int, 0>{result.data(), {}, {}});
    CHECK(result[0] == 6);
    restride::copy(Span<int, 1>{nullptr, {0}, {1}}, Span<int, 1>{nullptr, {0}, {1}});

    std::complex<double> qubits[64], reversed[64];
    std::iota(qubits, qubits + 64, 0.0);
    using Qubits = Span<std::complex<double>, 6>;
    ALLOCATES_NOTHING(restride::copy(Qubits{qubits, {2, 2, 2, 2, 2, 2}, {32, 16, 8, 4, 2, 1}},
                                     Qubits{reversed, {2, 2, 2, 2, 2, 2}, {1, 2, 4, 8, 16, 32}}));
    CHECK(reversed[1] == 32.0 && reversed[6] == 24.0);

    const Span<const int, 2> tall{rows, {3, 2}, {2, 1}};
    CHECK(throws(RESTRIDE_ERROR_SHAPE, "[3, 2] differs", [&] { restride::copy(tall, Columns{result.data()}); }));
    CHECK(throws(RESTRIDE_ERROR_OVERLAP, "restride_copy_strided",
                 [&] { restride::copy(tall, Span<int, 2>{result.data(), {3, 2}, {1, 1}}); }));
#ifdef __cpp_lib_mdspan
    restride::copy(std::mdspan(rows, 2, 3), std::mdspan<int, std::extents<int, 2, 3>, std::layout_left>(result.data()));
    CHECK((result == std::array{1, 4, 2, 5, 3, 6}));
#endif
}

static void handles() {
    std::vector<int> items(6), result(6);
    std::iota(items.begin(), items.end(), 0);
    const std::size_t shape[] = {3, 2};
    auto layout = restride::layout_of(Columns{items.data()});
    restride::check(restride_layout_rearrange(layout, restride::make(restride_pattern_parse, "a b -> b a")));
    restride::check(restride_layout_flip(layout, 1));
    restride::Handle<restride_plan> plan;
    plan = restride::make(restride_plan_new, layout, restride::make(restride_layout_c_order, 2, shape), sizeof(int), 1);
    auto moved = std::move(plan);
    restride::check(restride_plan_run_in(moved, items.data(), 24, result.data(), 24, restride::make(restride_workspace_new)));
    CHECK((result == std::vector{1, 0, 3, 2, 5, 4}));
    CHECK(throws(RESTRIDE_ERROR_NULL_POINTER, "plan is", [&] { restride::check(restride_plan_run(plan, "", 0, nullptr, 0)); }));
    CHECK(throws(RESTRIDE_ERROR_PATTERN, "restride_pattern_parse", [] { restride::make(restride_pattern_parse, "a"); }));
}

static void chains() {
    const short samples[] = {1, 2, 3};
    float result[3];
    auto chain = restride::make(restride_chain_new, restride::layout_of(Span<const short, 1>{samples, {3}, {1}}), RESTRIDE_INT16);
    restride::check(restride_chain_astype(chain, RESTRIDE_FLOAT32, nullptr));
    const void *sources[] = {samples};
    const std::size_t bytes = sizeof samples;
    restride::check(restride_plan_run(restride::make(restride_chain_plan, chain, nullptr, 1), sources[0], bytes, result, sizeof result));
    CHECK(result[2] == 3);
}

int main() {
    chains();
    small_copies();
    handles();
}
