"""NetCDF files and xarray objects, read by the CF conventions."""
