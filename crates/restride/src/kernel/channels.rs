//! One side of a copy as separate buffers, one for each index of an axis.
//!
//! Such a copy is planned as if the buffers lay a large power of two apart. Each offset then holds
//! a channel's number in its high bits, and is redirected to that channel's buffer before use.

use super::address::Address;
use super::schedule::Side;

#[derive(Clone, Copy)]
pub(crate) struct Channels<'a> {
    pub side: Side,
    /// The planned distance between channels is two to this power. Every item of a channel lies in
    /// the first quarter of that.
    pub shift: u32,
    /// The real address of each channel's buffer, where its planned addresses start.
    pub origins: &'a [Address],
}

impl Channels<'_> {
    /// The channel of an item's planned address, and its real address.
    #[inline]
    pub(super) fn resolve(&self, planned: Address) -> (usize, Address) {
        let channel = planned.0 >> self.shift;
        (channel, self.origins[channel].plus(planned.0 - (channel << self.shift)))
    }

    /// Gives the real offsets for a tile whose first item is in channel number `first`.
    #[inline]
    pub(super) fn redirect(&self, first: usize, planned: &[isize], real: &mut [isize]) {
        let (shift, origin) = (self.shift, self.origins[first]);
        for (real, &planned) in real.iter_mut().zip(planned) {
            let later = (planned + (1 << (shift - 1))) >> shift;
            let distance = self.origins[first.wrapping_add_signed(later)] - origin;
            *real = (planned - (later << shift)).wrapping_add(distance);
        }
    }

    /// The channel of a planned address in the destination, which is 0 if that is one buffer.
    #[inline]
    pub(super) fn destination_of(&self, planned: Address) -> usize {
        if self.side == Side::Destination { planned.0 >> self.shift } else { 0 }
    }

    /// The bits in which the addresses of the destination's buffers differ. They tell whether a
    /// tile that is aligned in one buffer is aligned in all.
    pub(super) fn destination_differences(&self) -> usize {
        let origins = if self.side == Side::Destination { self.origins } else { &[] };
        origins.iter().fold(0, |bits, origin| bits | origin.0 ^ origins[0].0)
    }
}
