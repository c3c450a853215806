"""The macros of a device compile: the compiler's, HIP's and CK's."""

import re
from functools import cache
from typing import NamedTuple

from cktile_engine.hardware.targets import Target


def _table(text: str) -> dict[str, str]:
    return {name: value or "1" for name, _, value in (x.partition("=") for x in text.split())}


_OF_THE_LANGUAGE = _table("""
    __cplusplus=202002L __STDC__ __has_include __has_builtin __has_attribute __has_cpp_attribute
    __has_feature CHAR_BIT=8 INT_MAX=2147483647 INT32_MAX=2147483647 UINT32_MAX=4294967295u
""")
_OF_HIP = _table("""
    __clang__ __GNUC__=4 __HIP__ __HIPCC__ __HIP_DEVICE_COMPILE__ __HIP_PLATFORM_AMD__
    __AMD__ __AMDGCN__ __AMDGPU__
""")
_OF_CK = _table("""
    MAX_THREAD_PER_BLOCK=256 MIN_BLOCK_PER_CU=2 DEBUG_LOG=0 TIME_KERNEL ENC_SUPPORT_Y_TO_R=0
    USE_AMD_BUFFER_LOAD USE_AMD_BUFFER_STORE USE_AMD_BUFFER_ATOMIC_ADD_INTEGER
    USE_AMD_LDS_DIRECT_LOAD_INLINE_ASM USE_CUSTOM_DATA_TYPE=0 USE_LAUNCH_BOUNDS
    USE_PK4_LAYOUT_SHUFFLE USE_PK_FP16_TILE_CAST=0 USE_SUBDWORD_TILE_CAST=0
    FMHA_FWD_FAST_EXP2=0 FMHA_FLOAT_TO_FLOAT16_RTN=0 REFERENCE_MOE_SORTING_MOCK_ID WA_ISSUE_2028=0
    BUFFER_LOAD_RAW_BF16_WA TUPLE_IMPL TUPLE_CTOR_WITH_INITIALIZER_LIST=0
    THREAD_BUFFER_USE_ARRAY=0 THREAD_BUFFER_USE_TUPLE THREAD_BUFFER_DEFAULT=0
    STATICALLY_INDEXED_ARRAY_USE_ARRAY=0 STATICALLY_INDEXED_ARRAY_USE_TUPLE
    STATICALLY_INDEXED_ARRAY_DEFAULT FLOAT_TO_FP8_STANDARD=0 FLOAT_TO_FP8_STOCHASTIC
    FLOAT_TO_FP8_DEFAULT=0 FLOAT_TO_BFLOAT16_STANDARD=0 FLOAT_TO_BFLOAT16_TRUNCATE_WITH_NAN
    FLOAT_TO_BFLOAT16_TRUNCATE=2 FLOAT_TO_BFLOAT16_STANDARD_ASM=3 FLOAT_TO_BFLOAT16_RTA_ASM=4
    FLOAT_TO_BFLOAT16_DEFAULT=2 EXPERIMENTAL_BLOCK_SYNC_LDS_WITHOUT_SYNC_VMEM
    EXPERIMENTAL_USE_BUFFER_LOAD_OOB_CHECK_OFFSET_TRICK=0
    EXPERIMENTAL_USE_BUFFER_STORE_OOB_CHECK_OFFSET_TRICK
    EXPERIMENTAL_USE_MEMCPY_FOR_VECTOR_ACCESS=0
""")
_OF_OTHER_BUILDS = re.compile(
    r"__(?:gfx|GFX)\w+__|__CUDA\w+|__NVCC__|__HIP_PLATFORM_(?:NVIDIA|NVCC|HCC)__|__HIPCC_RTC__"
    r"|__SPIRV__|__APPLE__|__INTELLISENSE__|_MSC_VER|_WIN32|_WIN64"
)
_OF_A_TOOLCHAIN = re.compile(
    r"__\w+|CK_TILE_(?:HOST|DEVICE|BUFFER_RESOURCE|WORKAROUND|USE_LLVM|USE_BUFFER_ADDRESSING)\w*"
    r"|CK_TILE_\w+_ADDR|HIP_VERSION\w*|ROCM_VERSION\w*|U?(?:INT|LONG|SIZE)\d*_M(?:AX|IN)"
)
_FOUND_HEADERS = re.compile(
    r"""[<"](?:ck_tile/core\.hpp|hip/hip_(?:runtime|fp16|bf16|version)\.h|(?:algorithm|array|bit"""
    r"""|concepts|cstd\w+|c?limits|cmath|numeric|tuple|type_traits|utility|version))[>"]"""
)


class Predefined(NamedTuple):
    built_in: dict[str, str]
    defaults: dict[str, str]  # CK's switches, which a text may set before it includes CK


@cache
def predefined(target: Target) -> Predefined:
    if not target.is_amd:
        return Predefined(_OF_THE_LANGUAGE | _table("__CUDACC__ __CUDA_ARCH__=900"), {})
    wave = dict.fromkeys(
        ("__AMDGCN_WAVEFRONT_SIZE", "__AMDGCN_WAVEFRONT_SIZE__"), str(target.wave_size)
    )
    by_target = {
        "USE_OCP_FP8": {"__gfx950__", "__gfx12__"},
        "USE_AMD_BUFFER_ATOMIC_ADD_FLOAT": {"__gfx9__", "__gfx12__"},
        "USE_AMD_BUFFER_ATOMIC_MAX_FLOAT64": {"__gfx90a__", "__gfx94__"},
    }
    switches = {
        name: "0" if on.isdisjoint(target.macros) else "1" for name, on in by_target.items()
    }
    return Predefined(
        _OF_THE_LANGUAGE | _OF_HIP | wave | dict.fromkeys(target.macros, "1"),
        {f"CK_TILE_{name}": value for name, value in (_OF_CK | switches).items()},
    )


def is_of_another_build(name: str) -> bool:
    """Whether a macro that `predefined` lacks is certainly not defined."""
    return _OF_OTHER_BUILDS.fullmatch(name) is not None


def is_of_a_toolchain(name: str) -> bool:
    """Whether the compiler or its headers probably define the macro, with an unknown value."""
    return _OF_A_TOOLCHAIN.fullmatch(name) is not None


def is_always_found(header: str) -> bool:
    return _FOUND_HEADERS.fullmatch(header) is not None
