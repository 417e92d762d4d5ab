"""What `scripts/card` puts in its bundle, and what the tests of Triton modules share with it."""
