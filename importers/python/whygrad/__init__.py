"""Records PyTorch and TensorFlow programs for the whygrad gradient debugger."""
