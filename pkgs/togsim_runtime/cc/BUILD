# Each folder is one unit of the engine. `chip` puts them together, `trace` drives a core, and `bindings` exports both.
