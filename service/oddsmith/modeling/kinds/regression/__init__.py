"""The discriminative kinds: binary regressions, softmax and Bayesian logistic regression."""
