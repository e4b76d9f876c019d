"""The runner: it starts one host session after another until a run is done or needs a person."""
