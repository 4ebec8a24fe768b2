"""`hfisim regress`: one random scenario for each seed, on this machine or on a Dask cluster."""
