"""What is learned from finished fits. Each analysis returns its own result."""
