namespace ck_tile::case_{{ n }} {

const bool written = cktile_viz::write_coordinates(MakeTileDistribution(), "coordinates_{{ n }}");

}
