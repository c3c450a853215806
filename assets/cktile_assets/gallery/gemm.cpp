// C = A x B in fp16, with CK's compute pipeline and its epilogue through LDS.
// A block of four waves makes 256 x 128 elements of C, and takes 32 steps of K at a time.
#include "ck_tile/core.hpp"
#include "ck_tile/host/kernel_launch.hpp"
#include "ck_tile/ops/epilogue.hpp"
#include "ck_tile/ops/gemm.hpp"

using namespace ck_tile;
using tensor_layout::gemm::ColumnMajor;
using tensor_layout::gemm::RowMajor;

#ifndef B_LAYOUT
#define B_LAYOUT ColumnMajor
#endif

// The policy decides every layout and LDS buffer. A cure goes here.
using Policy = UniversalGemmPipelineAgBgCrPolicy;

constexpr index_t kM = 256, kN = 128, kK = 32, kMWaves = 2, kNWaves = 2;
constexpr bool kPad = false, kDoubleBuffer = false, kTransposeC = false;

using Shape = TileGemmShape<sequence<kM, kN, kK>, sequence<kMWaves, kNWaves, 1>, sequence<32, 32, 16>>;
using Traits = TileGemmUniversalTraits<kPad, kPad, kPad, kDoubleBuffer, RowMajor, B_LAYOUT, RowMajor>;
using Pipeline =
    GemmPipelineAgBgCrCompV3<UniversalGemmPipelineProblem<half_t, half_t, float, Shape, Traits>, Policy>;
using Epilogue = CShuffleEpilogue<CShuffleEpilogueProblem<
    half_t, half_t, tuple<>, float, half_t, tuple<>, RowMajor, element_wise::PassThrough,
    kM, kN, kMWaves, kNWaves, 32, 32, 16, kTransposeC, memory_operation_enum::set>>;
using Gemm = GemmKernel<GemmTile1DPartitioner<Shape>, Pipeline, Epilogue>;

float launch_gemm(const GemmHostArgs& problem, const stream_config& stream)
{
    const dim3 grid = Gemm::GridSize(problem.M, problem.N, 1);
    return launch_kernel(
        stream, make_kernel<1>(Gemm{}, grid, Gemm::BlockSize(), 0, Gemm::MakeKernelArgs(problem)));
}
