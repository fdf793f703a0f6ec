"""What comes before data: trial lists, forecasts and simulated studies."""
