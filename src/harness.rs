//! Entry points for this repository's benchmarks and fuzz targets. They may change in any release.
