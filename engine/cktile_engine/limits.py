"""Size limits. Larger input is refused before anything is allocated for it."""

MAX_SOURCE_BYTES = 4 << 20
MAX_NESTING = 200
MAX_EVALUATION_STEPS = 200_000  # for one encoding
MAX_OPEN_NAMES = 500  # of one encoding
MAX_MACRO_TOKENS = 200_000
MAX_ELEMENTS = 1 << 22  # of a tile, and of threads × registers
MAX_STAGES = 128  # of a data path
MAX_X_DIMS = 32
MAX_RH_DIMS = 256
MAX_INDEX = (1 << 31) - 1  # CK's index_t
MAX_OFFSET = 1 << 56  # leaves room for byte addresses in 64 bits
MAX_LENGTH = 1 << 62  # of a descriptor's dims, which are computed in 64 bits
