"""Whether default tests, intervals and cross-validation keep their promises, on synthetic tables of known truth."""
