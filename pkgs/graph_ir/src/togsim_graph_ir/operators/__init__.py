"""The operators that togsim writes as groups itself, instead of taking Inductor's loops for them."""
