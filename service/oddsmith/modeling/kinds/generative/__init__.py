"""The kinds that model each class's features, and predict by Bayes' rule."""
