"""The sizes of the kernels' work. Each kernel's tables must fit 48 KB of shared memory."""

GUIDE = 2048  # buckets that shorten a search among cuts

SAMPLE = 4096  # rows
SPLITTERS = 1023
PARTS = 8  # the cells that a splitter begins: one of its equals, and the rest of even width
COUNTERS = 512  # threads in a block that counts or collects
COUNTING = 3  # such blocks that fit a processor
LEAST_ASIDE = 1 << 16  # rows that may be sorted at once, however few there are in all

OWNERS = 256  # threads in a block that sums; a power of two
EACH = 8  # rows that each of them brings to a tile, or half that with weights
AT_ONCE = 4  # of those rows; more would take the registers of a third block on each processor
LONGEST_SUM = 4096  # rows for each of them, since rounding builds up along a sum
MOST_WINDOWS = 24  # beyond which ordering the rows, a share at a time, beats reading them again
