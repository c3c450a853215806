namespace ck_tile::case_{{ n }} {

extern "C" __global__ __launch_bounds__({{ threads }})
void copy_tile_{{ n }}({{ dtype }}* from, {{ dtype }}* to) {
    auto source = MakeTileWindow(from);
    auto destination = MakeTileWindow(to);
    store_tile(destination, load_tile(source));
}

}
