# shellcheck shell=bash
# A Parquet reader that predates the format's newer column orders. It is a library, so there is nothing to start.

install_polars() {
  pip_install polars polars==1.30.0
}

start_polars() {
  export OCP_USAGE_TEST_POLARS=$CACHE/polars/bin/python
}
