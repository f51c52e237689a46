"""The DAG combiner, its rules, and the matchers that are too long for a rule."""
