/*
 * restride rearranges N-dimensional arrays at the speed of a plain memory copy. Make a layout,
 * rewrite it by any chain of operations, and copy through it once.
 *
 * - A function returns RESTRIDE_OK or an error, which restride_error_message explains. One that
 *   fails leaves its handles and buffers as they were, but for a new handle, which is set to NULL.
 * - A pointer may be NULL only where its comment says so, where it leads to no values, and in the
 *   functions that free.
 * - What a function writes to must not overlap its other arguments, unless its comment allows it.
 * - Positions and steps count items. A buffer starts at position 0, and its length counts bytes.
 * - `item_size` is the bytes of one item, at least 1.
 * - `threads` is the most threads to use. 0 means every core, capped by RESTRIDE_NUM_THREADS.
 * - A ..._to_string function fills `capacity` bytes at most. Unless `needed` is NULL it receives
 *   the size of the text with its closing zero, and a capacity of 0 then asks for that alone.
 * - Any number of threads may call at once, and may share a handle that none of them changes.
 */

#ifndef RESTRIDE_H
#define RESTRIDE_H

/* Generated from the library's source by `make c-header`. */

#include <stdbool.h>
#include <stddef.h>

// The most axes that a layout can have.
#define RESTRIDE_MAX_RANK 64

// The last index varies fastest.
#define RESTRIDE_ORDER_C 0

// The first index varies fastest.
#define RESTRIDE_ORDER_FORTRAN 1

// The types of item that can be converted. A `dtype` is one of these, in the machine's byte order
// unless RESTRIDE_LITTLE_ENDIAN or RESTRIDE_BIG_ENDIAN is added with |.
#define RESTRIDE_BOOL 1

#define RESTRIDE_INT8 2

#define RESTRIDE_INT16 3

#define RESTRIDE_INT32 4

#define RESTRIDE_INT64 5

#define RESTRIDE_UINT8 6

#define RESTRIDE_UINT16 7

#define RESTRIDE_UINT32 8

#define RESTRIDE_UINT64 9

#define RESTRIDE_FLOAT16 10

#define RESTRIDE_BFLOAT16 11

#define RESTRIDE_FLOAT32 12

#define RESTRIDE_FLOAT64 13

#define RESTRIDE_COMPLEX64 14

#define RESTRIDE_COMPLEX128 15

#define RESTRIDE_FLOAT8_E4M3FN 16

#define RESTRIDE_FLOAT8_E5M2 17

#define RESTRIDE_LITTLE_ENDIAN 256

#define RESTRIDE_BIG_ENDIAN 512

// The modes of restride_chain_pad, as in NumPy. Padding a b c by two in front gives 0 0 a b c for
// the constant 0, and then a a a b c, c b a b c, b a a b c and b c a b c.
#define RESTRIDE_PAD_CONSTANT 0

#define RESTRIDE_PAD_EDGE 1

#define RESTRIDE_PAD_REFLECT 2

#define RESTRIDE_PAD_SYMMETRIC 3

#define RESTRIDE_PAD_WRAP 4

// The outcome of a call. Later versions may add errors, so treat all but RESTRIDE_OK as failure.
typedef enum {
  // The call did its work.
  RESTRIDE_OK = 0,
  // A null pointer where one is needed.
  RESTRIDE_ERROR_NULL_POINTER = 1,
  // An axis that the array does not have.
  RESTRIDE_ERROR_AXIS = 2,
  // An index or a range outside its axis.
  RESTRIDE_ERROR_INDEX = 3,
  // An argument that the operation never takes, such as a stride of 0.
  RESTRIDE_ERROR_ARGUMENT = 4,
  // Shapes, or a shape and an argument, that do not fit together.
  RESTRIDE_ERROR_SHAPE = 5,
  // More than RESTRIDE_MAX_RANK axes.
  RESTRIDE_ERROR_RANK = 6,
  // A size, count or position above PTRDIFF_MAX.
  RESTRIDE_ERROR_OVERFLOW = 7,
  // A buffer that is too short, or a position before its start.
  RESTRIDE_ERROR_OUT_OF_BOUNDS = 8,
  // A layout to be written to that reaches some item twice.
  RESTRIDE_ERROR_OVERLAP = 9,
  // A question about overlap that takes more than the stated limit of work.
  RESTRIDE_ERROR_WORK_LIMIT = 10,
  // Steps cannot express the layout that this needs. Copy first, then repeat the call.
  RESTRIDE_ERROR_NEEDS_COPY = 11,
  // A pattern that is malformed, or does not fit its sizes or the shape.
  RESTRIDE_ERROR_PATTERN = 12,
  // Memory could not be allocated.
  RESTRIDE_ERROR_ALLOCATION = 13,
  // A fault in the library itself.
  RESTRIDE_ERROR_INTERNAL = 14,
  // A type of item that is unknown, cannot be converted as asked, or differs among joined parts.
  RESTRIDE_ERROR_TYPE = 15,
} restride_status;

// One or more sources and the operations on them, which a plan then does together. It holds no
// data.
typedef struct restride_chain restride_chain;

// Where the items of an array lie: index ix is at position base + ix[0] * steps[0] + ..., counted
// in items. It holds no data.
//
// Tile, stretch, rebin, reshape and rearrange can make it nested: an axis is then several
// (size, step) parts. A nested layout can be copied from, and takes those five, permute,
// transpose, flip and slice. Whatever needs one step for each axis fails with
// RESTRIDE_ERROR_NEEDS_COPY.
typedef struct restride_layout restride_layout;

// A rearrangement written by naming the axes before and after it, such as "h w c -> c h w", in
// the notation of einops' rearrange and repeat.
typedef struct restride_pattern restride_pattern;

// A job that was checked and planned once, to be run on any number of buffers: a copy between two
// layouts, one to or from a buffer for each channel, or a chain.
typedef struct restride_plan restride_plan;

// Pointers through which an array is indexed as a[i][j][k]. The items are not part of it.
typedef struct restride_pointer_table restride_pointer_table;

// The buffers that running a plan may need, at most 2 MB a thread. It serves one call at a time.
typedef struct restride_workspace restride_workspace;

// A scale or a bias. There is none if `count` is 0, and one for every item if it is 1. Otherwise
// there is one for each index of `axis`.
typedef struct {
  size_t count;
  const double *values;
  size_t axis;
} restride_factor;

// What a conversion does beyond a cast: item * scale + bias. With `saturate`, an integer result is
// rounded to nearest and clamped. All zeros, or NULL in its place, gives a plain cast.
typedef struct {
  restride_factor scale;
  restride_factor bias;
  bool saturate;
  // Room for the options of later versions. It must be all zeros, as an initializer leaves it.
  size_t reserved[4];
} restride_astype_options;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The function and the cause of this thread's latest failure, or "" if there has been none.
// The text lasts until the thread's next failure.
const char *restride_error_message(void);

// A layout with these sizes and steps, whose item with all indices 0 is at position `base`. No
// position may be negative.
restride_status restride_layout_new(size_t rank,
                                    const size_t *shape,
                                    const ptrdiff_t *steps,
                                    size_t base,
                                    restride_layout **result);

// The dense layout whose last index varies fastest.
restride_status restride_layout_c_order(size_t rank, const size_t *shape, restride_layout **result);

// The dense layout whose first index varies fastest.
restride_status restride_layout_fortran_order(size_t rank,
                                              const size_t *shape,
                                              restride_layout **result);

// A copy of a layout, to be changed apart from it.
restride_status restride_layout_clone(const restride_layout *layout, restride_layout **result);

// Frees a layout. Plans and tables made from it stay valid.
void restride_layout_free(restride_layout *layout);

// Keeps `keep` indices of `axis`, after the first `skip`.
restride_status restride_layout_crop(restride_layout *layout,
                                     size_t axis,
                                     size_t skip,
                                     size_t keep);

// Keeps every `stride`th index of `axis`, from the first.
restride_status restride_layout_subsample(restride_layout *layout, size_t axis, size_t stride);

// Reverses `axis`.
restride_status restride_layout_flip(restride_layout *layout, size_t axis);

// Keeps start:stop:step of `axis`, by Python's rules. Negative bounds count from the end. Bounds
// are clamped, so PTRDIFF_MIN and PTRDIFF_MAX stand for open ends.
restride_status restride_layout_slice(restride_layout *layout,
                                      size_t axis,
                                      ptrdiff_t start,
                                      ptrdiff_t stop,
                                      ptrdiff_t step);

// Fixes `count` axes, which must increase, at their `indices`, and drops them.
restride_status restride_layout_select(restride_layout *layout,
                                       size_t count,
                                       const size_t *axes,
                                       const size_t *indices);

// Reorders the axes: axis k of the result is axis axes[k].
restride_status restride_layout_permute(restride_layout *layout, size_t rank, const size_t *axes);

// Puts all the axes in reverse order.
restride_status restride_layout_transpose(restride_layout *layout);

// Exchanges the `count` axes from `first` with the `count` axes from `second`. The two blocks
// must be the same or apart.
restride_status restride_layout_swap_indices(restride_layout *layout,
                                             size_t first,
                                             size_t second,
                                             size_t count);

// Puts the axes from `first` to `last`, both included, in reverse order.
restride_status restride_layout_flip_indices(restride_layout *layout, size_t first, size_t last);

// Adds an axis of size 1, which becomes number `axis`.
restride_status restride_layout_insert_axis(restride_layout *layout, size_t axis);

// Drops an axis of size 1.
restride_status restride_layout_remove_axis(restride_layout *layout, size_t axis);

// Turns axis `along` into a diagonal: new[r, s] = old[r, r + s]. Axis `across`, which must be at
// least as long, then counts the whole diagonals.
restride_status restride_layout_diagonal(restride_layout *layout, size_t along, size_t across);

// A diagonal of two axes, as NumPy's diagonal. Both axes go, and a new last one runs along it:
// new[..., i] = old[i, i + offset], or old[i - offset, i] if `offset` is negative.
restride_status restride_layout_offset_diagonal(restride_layout *layout,
                                                ptrdiff_t offset,
                                                size_t first,
                                                size_t second);

// Cuts `axis` into pieces of `length` and stacks them along `onto`, an axis of size 1.
restride_status restride_layout_chop(restride_layout *layout,
                                     size_t axis,
                                     size_t length,
                                     size_t onto);

// Takes windows of `length` along `axis`, one every `stride` indices. `axis` then counts the
// whole windows, and a new last axis runs inside each.
restride_status restride_layout_windows(restride_layout *layout,
                                        size_t axis,
                                        size_t length,
                                        size_t stride);

// Gives an axis of size 1 the new `size`, with every index on the same item.
restride_status restride_layout_replicate(restride_layout *layout, size_t axis, size_t size);

// Replicates to `shape`. Axes are matched from the last, and missing ones and those of size 1
// take any size.
restride_status restride_layout_broadcast(restride_layout *layout,
                                          size_t rank,
                                          const size_t *shape);

// Gives the same items, in the same C order, another shape.
restride_status restride_layout_reshape(restride_layout *layout, size_t rank, const size_t *shape);

// Repeats the whole array counts[k] times along each axis. The shorter of the shape and `counts`
// gains ones at the front.
restride_status restride_layout_tile(restride_layout *layout, size_t rank, const size_t *counts);

// Repeats each item factors[k] times along each axis.
restride_status restride_layout_stretch(restride_layout *layout,
                                        size_t rank,
                                        const size_t *factors);

// Resizes to `shape` by nearest sample. Each new size is a multiple or a divisor of the old one.
restride_status restride_layout_rebin(restride_layout *layout, size_t rank, const size_t *shape);

// The number of axes.
restride_status restride_layout_rank(const restride_layout *layout, size_t *result);

// The size of each axis. `result` has room for `capacity` values.
restride_status restride_layout_shape(const restride_layout *layout,
                                      size_t *result,
                                      size_t capacity);

// The step of each axis. It is 0 for an axis of size 1, and in an empty layout.
restride_status restride_layout_steps(const restride_layout *layout,
                                      ptrdiff_t *result,
                                      size_t capacity);

// The position of the item whose indices are all 0.
restride_status restride_layout_base(const restride_layout *layout, size_t *result);

// The position of the item at `index`, which must be in range. `result` may point into `index`.
restride_status restride_layout_position(const restride_layout *layout,
                                         size_t rank,
                                         const size_t *index,
                                         size_t *result);

// The number of index tuples, which is the length of a dense copy.
restride_status restride_layout_item_count(const restride_layout *layout, size_t *result);

// The number of items in the shortest buffer that holds every position.
restride_status restride_layout_buffer_len(const restride_layout *layout, size_t *result);

// The number of different positions. Axes that overlap irregularly, in more than 2^22 tuples over
// more than 2^28 positions, fail with RESTRIDE_ERROR_WORK_LIMIT.
restride_status restride_layout_position_count(const restride_layout *layout, size_t *result);

// Whether index tuples reach different positions, unless they differ only along replicated axes.
// A search of more than 2^20 tries fails with RESTRIDE_ERROR_WORK_LIMIT.
restride_status restride_layout_positions_are_distinct(const restride_layout *layout, bool *result);

// Whether a walk in `order`, RESTRIDE_ORDER_C or RESTRIDE_ORDER_FORTRAN, visits consecutive
// positions.
restride_status restride_layout_is_contiguous(const restride_layout *layout,
                                              int order,
                                              bool *result);

// Four lines of text: the axes, the base, the steps and the sizes.
restride_status restride_layout_to_string(const restride_layout *layout,
                                          char *result,
                                          size_t capacity,
                                          size_t *needed);

// An empty workspace, which grows when it is prepared or used.
restride_status restride_workspace_new(restride_workspace **result);

// Frees a workspace.
void restride_workspace_free(restride_workspace *workspace);

// Copies each item of the source to the same index of the destination. The shapes must be equal,
// and the destination's layout must reach no item twice.
//
// The buffers need no alignment, and may overlap: the result is as if the whole source were read
// first. Bytes between the source's items may be read, but only in pages of memory that hold an
// item. Those between the destination's are never touched.
restride_status restride_copy(const void *source,
                              size_t source_bytes,
                              const restride_layout *source_layout,
                              void *destination,
                              size_t destination_bytes,
                              const restride_layout *destination_layout,
                              size_t item_size,
                              size_t threads);

// restride_copy, to a dense array in C order.
restride_status restride_copy_to_c_order(const void *source,
                                         size_t source_bytes,
                                         const restride_layout *source_layout,
                                         void *destination,
                                         size_t destination_bytes,
                                         size_t item_size,
                                         size_t threads);

// restride_copy without handles, for arrays that other libraries describe. Each pointer leads to
// the item whose indices are all 0, and steps may be negative. No length is checked.
//
// A copy of up to 6 axes and 64 items allocates nothing, unless the two sides overlap.
restride_status restride_copy_strided(size_t rank,
                                      const size_t *shape,
                                      const void *source,
                                      const ptrdiff_t *source_steps,
                                      void *destination,
                                      const ptrdiff_t *destination_steps,
                                      size_t item_size,
                                      size_t threads);

// Does the checking and planning of restride_copy once, for many runs.
restride_status restride_plan_new(const restride_layout *source_layout,
                                  const restride_layout *destination_layout,
                                  size_t item_size,
                                  size_t threads,
                                  restride_plan **result);

// Runs a plan of one source and one destination, which may overlap as for restride_copy.
restride_status restride_plan_run(const restride_plan *plan,
                                  const void *source,
                                  size_t source_bytes,
                                  void *destination,
                                  size_t destination_bytes);

// Grows a workspace to all that the plan needs. One workspace can be prepared for many plans.
// It fails for a chain with several threads or passes, or with so many unlike pieces that each run
// must allocate.
restride_status restride_plan_prepare(const restride_plan *plan, restride_workspace *workspace);

// restride_plan_run in the caller's workspace. If that is prepared, the plan has one thread and
// the two sides do not overlap, a call that succeeds allocates nothing and takes no lock.
restride_status restride_plan_run_in(const restride_plan *plan,
                                     const void *source,
                                     size_t source_bytes,
                                     void *destination,
                                     size_t destination_bytes,
                                     restride_workspace *workspace);

// Runs any plan, on a buffer for each of its sources and each of its destinations. `source_bytes`
// has the length of each source, and every destination has `destination_bytes`. The destination
// may overlap the sources, unless either side is channels: then none may share a byte with another
// buffer.
//
// `workspace` may be NULL. A prepared one gives the promise of restride_plan_run_in.
restride_status restride_plan_run_lists(const restride_plan *plan,
                                        size_t source_count,
                                        const void *const *sources,
                                        const size_t *source_bytes,
                                        size_t destination_count,
                                        void *const *destinations,
                                        size_t destination_bytes,
                                        restride_workspace *workspace);

// What the plan will do, in words that may change between versions.
restride_status restride_plan_to_string(const restride_plan *plan,
                                        char *result,
                                        size_t capacity,
                                        size_t *needed);

// Frees a plan.
void restride_plan_free(restride_plan *plan);

// Plans a copy from one buffer to a buffer for each index of its `axis`. Each of those has
// `channel_layout`, whose shape is the source's without that axis.
restride_status restride_plan_to_channels(const restride_layout *source_layout,
                                          size_t axis,
                                          const restride_layout *channel_layout,
                                          size_t item_size,
                                          size_t threads,
                                          restride_plan **result);

// The reverse of restride_plan_to_channels.
restride_status restride_plan_from_channels(const restride_layout *channel_layout,
                                            const restride_layout *destination_layout,
                                            size_t axis,
                                            size_t item_size,
                                            size_t threads,
                                            restride_plan **result);

// Reorders the axes of an array within its own memory: axis k of the result is axis axes[k]. The
// layout must be dense in C or Fortran order, and becomes that of the result, which is in C order.
//
// It takes at most a 32nd of the array's size, plus 2 MB a thread, and allocates all of that
// first.
restride_status restride_transpose_in_place(void *data,
                                            size_t data_bytes,
                                            restride_layout *layout,
                                            size_t rank,
                                            const size_t *axes,
                                            size_t item_size,
                                            size_t threads);

// Reads a pattern of at most 4096 bytes of UTF-8.
restride_status restride_pattern_parse(const char *text, restride_pattern **result);

// Fixes the size of the pattern's axis `name`, in place of any earlier size.
restride_status restride_pattern_with_size(restride_pattern *pattern,
                                           const char *name,
                                           size_t size);

// The pattern that turns this one's result for `input_shape` back into its input. A pattern that
// repeats items has none.
restride_status restride_pattern_inverse(const restride_pattern *pattern,
                                         size_t rank,
                                         const size_t *input_shape,
                                         restride_pattern **result);

// The text of a pattern, without its sizes.
restride_status restride_pattern_to_string(const restride_pattern *pattern,
                                           char *result,
                                           size_t capacity,
                                           size_t *needed);

// Frees a pattern.
void restride_pattern_free(restride_pattern *pattern);

// Applies a pattern. The result can be copied in one pass, whatever the steps are.
restride_status restride_layout_rearrange(restride_layout *layout, const restride_pattern *pattern);

// Applies a pattern, or fails with RESTRIDE_ERROR_NEEDS_COPY if the result would be nested.
restride_status restride_layout_rearrange_view(restride_layout *layout,
                                               const restride_pattern *pattern);

// A pointer table over `data`. The last axis must have step 1, or fewer than two items.
//
// `lower_bounds` is NULL for indices from 0, or has the first index of each axis. Other bounds
// put the pointers outside the blocks that they index. ISO C leaves that undefined; it works on
// every flat address space, but not with tools that check a pointer's bounds before it is
// followed.
restride_status restride_pointer_table_new(const void *data,
                                           size_t data_bytes,
                                           const restride_layout *layout,
                                           size_t item_size,
                                           const ptrdiff_t *lower_bounds,
                                           restride_pointer_table **result);

// What to index, once cast to the item type with a star for each axis. NULL for a null table.
void *restride_pointer_table_root(const restride_pointer_table *table);

// The first item, whatever the lower bounds. NULL for a null table.
void *restride_pointer_table_data(const restride_pointer_table *table);

// Frees a table's pointers, and leaves its items alone.
void restride_pointer_table_free(restride_pointer_table *table);

// The number of pointers in a table for this layout.
restride_status restride_pointer_table_pointer_count(const restride_layout *layout, size_t *result);

// restride_pointer_table_new in the caller's `memory`, which has room for `capacity` pointers.
// The result is the table's root, and there is nothing to free.
restride_status restride_pointer_table_build_in(const void *data,
                                                size_t data_bytes,
                                                const restride_layout *layout,
                                                size_t item_size,
                                                const ptrdiff_t *lower_bounds,
                                                void **memory,
                                                size_t capacity,
                                                void **result);

// Copies from an array that other code keeps behind pointers, such as an image's rows or a
// sound's channels. It has the layout's shape. Its first `levels` axes are pointers, so a T **
// has one level, and the last pointers lead to the other axes in C order.
//
// A null pointer inside the table is refused before anything is written. The two sides must not
// overlap.
restride_status restride_copy_from_table(const void *table,
                                         size_t levels,
                                         void *destination,
                                         size_t destination_bytes,
                                         const restride_layout *layout,
                                         size_t item_size,
                                         size_t threads);

// The reverse of restride_copy_from_table.
restride_status restride_copy_to_table(const void *source,
                                       size_t source_bytes,
                                       const restride_layout *layout,
                                       const void *table,
                                       size_t levels,
                                       size_t item_size,
                                       size_t threads);

// A chain with one source, whose items are numbers that lie as `layout` says.
restride_status restride_chain_new(const restride_layout *layout,
                                   int dtype,
                                   restride_chain **result);

// restride_chain_new for items of any kind, which can be moved but not converted.
restride_status restride_chain_new_opaque(const restride_layout *layout,
                                          size_t item_size,
                                          restride_chain **result);

// A copy of a chain, to be extended apart from it.
restride_status restride_chain_clone(const restride_chain *chain, restride_chain **result);

// Frees a chain. Plans and other chains made from it stay valid.
void restride_chain_free(restride_chain *chain);

// Joins chains of one shape and type along a new `axis`. The result has the sources of each part
// in turn, so a chain that is given twice reads two sets of buffers.
restride_status restride_chain_stack(size_t count,
                                     restride_chain *const *parts,
                                     size_t axis,
                                     restride_chain **result);

// restride_chain_stack for parts that need only have one rank. Each is padded at its ends to the
// longest size along each axis. `value` is one item of their type, or NULL for zero bytes.
restride_status restride_chain_stack_padded(size_t count,
                                            restride_chain *const *parts,
                                            size_t axis,
                                            const void *value,
                                            restride_chain **result);

// restride_chain_stack along an `axis` that the parts have. Only its size may differ among them.
restride_status restride_chain_concatenate(size_t count,
                                           restride_chain *const *parts,
                                           size_t axis,
                                           restride_chain **result);

// The layout of the chain's result, dense in C order. It tells the shape, and is where a layout
// for restride_chain_view starts.
restride_status restride_chain_layout(const restride_chain *chain, restride_layout **result);

// Reads the result so far through a layout. To crop, flip or tile in the middle of a chain, do
// that to what restride_chain_layout gives, and pass it here.
restride_status restride_chain_view(restride_chain *chain, const restride_layout *layout);

// Applies a pattern.
restride_status restride_chain_rearrange(restride_chain *chain, const restride_pattern *pattern);

// Converts the items to `dtype`. `options` may be NULL.
restride_status restride_chain_astype(restride_chain *chain,
                                      int dtype,
                                      const restride_astype_options *options);

// Adds before[k] indices in front of each axis, and after[k] behind it. For RESTRIDE_PAD_CONSTANT,
// `value` is one item of the chain's present type, or NULL for zero bytes.
restride_status restride_chain_pad(restride_chain *chain,
                                   size_t rank,
                                   const size_t *before,
                                   const size_t *after,
                                   int mode,
                                   const void *value);

// restride_chain_pad with a constant for each channel. `constants` has `count` items of the chain's
// present type: one for each index that `axis` has in the result.
restride_status restride_chain_pad_channels(restride_chain *chain,
                                            size_t rank,
                                            const size_t *before,
                                            const size_t *after,
                                            size_t axis,
                                            size_t count,
                                            const void *constants);

// Moves the items `shift` indices along `axis`. Those that leave one end come in at the other.
restride_status restride_chain_roll(restride_chain *chain, size_t axis, ptrdiff_t shift);

// Keeps these `indices` of `axis`, in their order. Negative ones count from the end.
restride_status restride_chain_take(restride_chain *chain,
                                    size_t axis,
                                    size_t count,
                                    const ptrdiff_t *indices);

// Repeats index k of `axis` counts[k] times. A single count serves every index.
restride_status restride_chain_repeat(restride_chain *chain,
                                      size_t axis,
                                      size_t count,
                                      const size_t *counts);

// restride_copy, which also converts each item to the destination's type. Each layout counts
// its own side's items. `astype_options` may be NULL.
restride_status restride_astype(const void *source,
                                size_t source_bytes,
                                const restride_layout *source_layout,
                                int source_dtype,
                                void *destination,
                                size_t destination_bytes,
                                const restride_layout *destination_layout,
                                int destination_dtype,
                                const restride_astype_options *astype_options,
                                size_t threads);

// Plans a chain. `destination_layout` counts items of the result's type, and may be NULL for a
// dense array in C order.
restride_status restride_chain_plan(const restride_chain *chain,
                                    const restride_layout *destination_layout,
                                    size_t threads,
                                    restride_plan **result);

// Plans a chain whose result goes to a buffer for each index of its `axis`. Each of those has
// `channel_layout`, whose shape is the result's without that axis. NULL makes them dense.
restride_status restride_chain_plan_channels(const restride_chain *chain,
                                             size_t axis,
                                             const restride_layout *channel_layout,
                                             size_t threads,
                                             restride_plan **result);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* RESTRIDE_H */
