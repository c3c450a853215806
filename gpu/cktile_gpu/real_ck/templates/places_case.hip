namespace ck_tile::case_{{ n }} {

const bool placed = cktile_viz::write_places(MakeTileWindow(nullptr), "places_{{ n }}");

}
