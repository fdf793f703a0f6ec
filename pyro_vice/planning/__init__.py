"""What comes before data: simulated studies."""
