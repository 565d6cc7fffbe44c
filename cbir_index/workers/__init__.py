"""Threads, processes and Dask behind one map."""
