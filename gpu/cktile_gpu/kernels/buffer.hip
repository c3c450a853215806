{% import "constants.jinja" as constants %}
// ---- The LDS buffer, and the layout that reads it back.

{{ constants.encoding("Reader", reader) }}

{{ constants.descriptor("Buffer", buffer) }}

using WriteWindow = Window<Layout, Buffer, {{ write_alignment }}>;
using ReadWindow = Window<Reader, Buffer, {{ read_alignment }}>;

// A reader with a smaller tile is moved over the written one, row-major.
CONSTEXPR int count_read_positions() {
    int positions = 1;
    for (int x = 0; x < kNumX; ++x) positions *= tile_lengths<Layout>().at[x] / tile_lengths<Reader>().at[x];
    return positions;
}

constexpr int kReadPositions = count_read_positions();

DEVICE Index read_origin(int position) {
    constexpr Index written = tile_lengths<Layout>(), read = tile_lengths<Reader>();
    Index origin = {};
#pragma unroll
    for (int x = kNumX - 1; x >= 0; --x) {
        const int fitting = int(written.at[x] / read.at[x]);
        origin.at[x] = position % fitting * read.at[x];
        position /= fitting;
    }
    return origin;
}
