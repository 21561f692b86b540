"""What makes the loops fast: the compiler, SIMD and prefetching. None is about clicks."""
