"""Each language's reader turns a test file into the statements of `syntax`."""
