// restride for C++17: handles that free themselves, errors as exceptions, and copies between
// anything shaped like std::mdspan. restride.h describes the functions that it calls.
#ifndef RESTRIDE_HPP
#define RESTRIDE_HPP

#include <restride.h>

#include <array>
#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace restride {

// A failed call. what() names the function and the cause.
class Error : public std::runtime_error {
public:
    Error(restride_status status, const std::string &message)
        : std::runtime_error(message), status_(status) {}
    restride_status status() const noexcept { return status_; }

private:
    restride_status status_;
};

// Throws an Error unless a function of restride.h succeeded.
inline void check(restride_status status) {
    if (status != RESTRIDE_OK) throw Error(status, restride_error_message());
}

namespace detail {

struct Free {
    void operator()(restride_layout *handle) const { restride_layout_free(handle); }
    void operator()(restride_pattern *handle) const { restride_pattern_free(handle); }
    void operator()(restride_plan *handle) const { restride_plan_free(handle); }
    void operator()(restride_chain *handle) const { restride_chain_free(handle); }
    void operator()(restride_workspace *handle) const { restride_workspace_free(handle); }
    void operator()(restride_pointer_table *handle) const { restride_pointer_table_free(handle); }
};

// Whether the items are plain objects in memory, as they are unless an accessor computes them.
template <class S, class = void> inline constexpr bool has_plain_items = true;
template <class S>
inline constexpr bool has_plain_items<S, std::void_t<typename S::reference>> =
    std::is_lvalue_reference_v<typename S::reference>;

// The first item, the shape and the steps of a span.
template <class S> struct Strided {
    using Pointer = std::decay_t<decltype(std::declval<const S &>().data_handle())>;
    using Item = std::remove_pointer_t<Pointer>;
    static_assert(std::is_pointer_v<Pointer> && has_plain_items<S>, "the items must lie in memory");
    static_assert(std::is_trivially_copyable_v<Item>, "the items must be trivially copyable");

    Pointer first;
    std::array<std::size_t, S::rank()> shape{};
    std::array<std::ptrdiff_t, S::rank()> steps{};

    explicit Strided(const S &span) : first(span.data_handle()) {
        if constexpr (S::rank() > 0) {
            for (std::size_t axis = 0; axis < shape.size(); axis++) {
                shape[axis] = static_cast<std::size_t>(span.extent(axis));
                steps[axis] = static_cast<std::ptrdiff_t>(span.stride(axis));
            }
        }
    }

    std::string shape_text() const {
        std::string text;
        for (std::size_t size : shape) text += (text.empty() ? "" : ", ") + std::to_string(size);
        return "[" + text + "]";
    }
};

}  // namespace detail

// Owns a handle of restride.h, and converts to it, so that it can be passed to any function there.
template <class T> class Handle : public std::unique_ptr<T, detail::Free> {
public:
    using std::unique_ptr<T, detail::Free>::unique_ptr;
    operator T *() const noexcept { return this->get(); }
};

// Calls a function of restride.h that makes a handle, with all its arguments but the last.
template <class... Parameters, class... Arguments>
auto make(restride_status (*function)(Parameters...), Arguments &&...arguments) {
    using Result = std::tuple_element_t<sizeof...(Parameters) - 1, std::tuple<Parameters...>>;
    std::remove_pointer_t<Result> handle = nullptr;
    check(function(std::forward<Arguments>(arguments)..., &handle));
    return Handle<std::remove_pointer_t<decltype(handle)>>(handle);
}

// A span is anything with std::mdspan's rank(), extent(axis), stride(axis) and data_handle(). This
// is one, for programs that have no other. Its strides count items, and may be negative.
template <class T, std::size_t Rank> struct Span {
    T *first;
    std::array<std::ptrdiff_t, Rank> extents, strides;

    static constexpr std::size_t rank() noexcept { return Rank; }
    constexpr std::ptrdiff_t extent(std::size_t axis) const { return extents[axis]; }
    constexpr std::ptrdiff_t stride(std::size_t axis) const { return strides[axis]; }
    constexpr T *data_handle() const noexcept { return first; }
};

// The layout of a span without negative strides, whose buffer starts at its data_handle().
template <class S> Handle<restride_layout> layout_of(const S &span) {
    const detail::Strided<S> array(span);
    return make(restride_layout_new, S::rank(), array.shape.data(), array.steps.data(), std::size_t{0});
}

// Copies each item of one span to the same index of another, as restride_copy_strided does.
template <class From, class To>
void copy(const From &source, const To &destination, std::size_t threads = 0) {
    const detail::Strided<From> from(source);
    const detail::Strided<To> to(destination);
    using Item = typename detail::Strided<To>::Item;
    static_assert(From::rank() == To::rank(), "the ranks must be equal");
    static_assert(!std::is_const_v<Item>, "the destination must be writable");
    static_assert(std::is_same_v<const typename detail::Strided<From>::Item, const Item>,
                  "the items must have one type: restride_astype converts them");
    if (from.shape != to.shape) {
        throw Error(RESTRIDE_ERROR_SHAPE, "restride::copy: the source's shape " + from.shape_text() +
                                              " differs from the destination's, " + to.shape_text());
    }
    check(restride_copy_strided(From::rank(), from.shape.data(), from.first, from.steps.data(),
                                to.first, to.steps.data(), sizeof(Item), threads));
}

}  // namespace restride

#endif
