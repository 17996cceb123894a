"""What the tests that drive the `whygrad` program share."""
