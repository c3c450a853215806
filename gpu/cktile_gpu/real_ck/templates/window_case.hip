namespace ck_tile::case_{{ n }} {

__device__ auto some_window() { return MakeTileWindow(nullptr); }

extern "C" __device__ __attribute__((used)) const auto walk_{{ n }} =
    cktile_viz::walk_of<decltype(some_window())>();

}
