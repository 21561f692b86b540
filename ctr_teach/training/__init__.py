"""How every model learns: one step, one early-stopping loop and one search."""
