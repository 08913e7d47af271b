"""Trees with the project's dependencies, in which commands test that tree's code."""
