// Attention's forward pass in fp16, for a head dim of 128, without a mask, a bias or dropout.
// Q stays in registers, while K and V go through LDS.
#include "ck_tile/core.hpp"
#include "ck_tile/host/kernel_launch.hpp"
#include "ck_tile/ops/epilogue.hpp"
#include "ck_tile/ops/fmha.hpp"

using namespace ck_tile;

constexpr bool kPad = false, kRowMajorV = true, kStoreLse = true;
using FourWavesDown = sequence<4, 1, 1>;
using Mfma = sequence<32, 32, 16>;

using Shape = TileFmhaShape<sequence<128, 128, 32, 128, 32, 128>,
                            FourWavesDown, Mfma, FourWavesDown, Mfma, kRowMajorV>;
using Traits = TileFmhaTraits<kPad, kPad, kPad, kPad, false, BlockAttentionBiasEnum::NO_BIAS,
                              false, kStoreLse, false, false>;
using Problem = BlockFmhaPipelineProblem<
    half_t, half_t, half_t, float, float, half_t, uint8_t, float, half_t, float, half_t, Shape,
    false, ComposedAttention<0>, SimplifiedGenericAttentionMask<false>, false, Traits>;
using Attention = FmhaFwdKernel<BlockFmhaPipelineQRKSVS<Problem>,
                                Default2DEpilogue<Default2DEpilogueProblem<float, half_t, kPad, kPad>>>;

float launch_attention(const Attention::Kargs& arguments, dim3 grid, const stream_config& stream)
{
    return launch_kernel(stream, make_kernel<Attention::kBlockPerCu>(
                                     Attention{}, grid, Attention::BlockSize(), 0, arguments));
}
