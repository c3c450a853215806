namespace ck_tile::case_{{ n }} {

const bool written = cktile_viz::write(cktile_viz::coordinates_of(MakeTileDistribution()), "coordinates_{{ n }}");

}
