"""What a load or store of a tile asks of memory. `lower` turns a `Transfer` into `Accesses`."""
