"""All compiled code. `block_moments` is public; the rest may change in any release."""

from blockband.kernels.embedded import BlockMoments, block_moments

__all__ = ["BlockMoments", "block_moments"]
