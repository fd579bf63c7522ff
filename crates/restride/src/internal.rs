//! What only this project's front ends need. Any of it may change in any release.

use std::ops::Range;

use crate::chain::{Chain, IndexList, Operation};
use crate::error::Result;
use crate::item::{Astype, Dtype};
use crate::layout::Layout;
use crate::nested::NestedLayout;
use crate::pattern::Pattern;
use crate::plan::Options;
use crate::run::Plan;

pub use crate::allocate::reserve;
pub use crate::chain::{ByIdentity, Link, Shape, paddings_to_longest};
pub use crate::in_place::transpose_in_place_raw;
pub use crate::item::{Alarm, Care};
pub use crate::layout::{resolve_axis, resolve_shape};
pub use crate::pattern::{Recipe, RecipeFactor};
pub use crate::recent::Recent;
pub use crate::run::{FieldMask, copy_fields, copy_if_tiny, repeat_if_plain};
pub use crate::table::ForeignTable;
pub use crate::trace::{AxisNeed, Need};

/// Makes a trait that offers some of a type's private methods, each under its own name.
macro_rules! expose {
    ($exposed:ident for $owner:ty {
        $(fn $name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*
    }) => {
        pub trait $exposed: Sized {
            $(fn $name($($argument: $kind),*) -> $result;)*
        }

        impl $exposed for $owner {
            $(#[inline]
            fn $name($($argument: $kind),*) -> $result {
                <$owner>::$name($($argument),*)
            })*
        }
    };
}

expose!(AstypeExt for Astype {
    fn apply_to_item(self: &Self, from: Dtype, item: &[u8]) -> Result<Vec<u8>>;
    fn with_care(self: Self, care: Care) -> Self;
});

expose!(ChainExt for Chain {
    fn link(self: &Self) -> Link<'_>;
    fn identity(self: &Self) -> usize;
    fn is_shallow(self: &Self) -> bool;
    fn shares_sources(self: &Self) -> bool;
    fn with_dtype(self: &Self, dtype: Dtype) -> Result<Self>;
    fn needs(self: &Self, region: &[Range<usize>]) -> Result<Vec<Need>>;
    fn shatters(self: &Self) -> Result<bool>;
    fn layout(self: &Self) -> Option<NestedLayout>;
});

expose!(IndexListExt for IndexList {
    fn reading(len: usize, read: impl Fn(usize, &mut [isize]) + Send + Sync + 'static) -> Self;
    fn borrowing(values: impl AsRef<[isize]> + Send + Sync + 'static) -> Self;
    fn copied(self: &Self) -> Result<Self>;
});

expose!(OperationExt for Operation {
    fn name(self: &Self) -> &'static str;
    fn result(self: &Self, shape: &[usize], dtype: Dtype) -> Result<(Shape, Dtype)>;
});

expose!(OptionsExt for Options {
    fn load_gaps_within_pages(self: Self) -> Self;
    fn for_one_run(self: Self) -> Self;
});

expose!(PatternExt for Pattern {
    fn recipe(self: &Self, shape: &[usize]) -> Result<Recipe>;
});

expose!(PlanExt for Plan {
    fn for_one_call(chain: &Chain, destination: &Layout, options: Options) -> Result<Self>;
    fn for_region(
        chain: &Chain,
        region: &[Range<usize>],
        held: &[(Need, Layout)],
        destination: &Layout,
        options: Options
    ) -> Result<Self>;
    fn with_sources(chain: &Chain, sources: &[Layout], destination: &Layout, options: Options) -> Result<Self>;
    fn temporary_bytes(self: &Self) -> usize;
});
