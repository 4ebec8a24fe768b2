"""`hfisim sweep`: one scenario over a grid of settings."""
