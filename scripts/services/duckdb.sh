# shellcheck shell=bash

install_duckdb() {
  conda_install duckdb duckdb-cli=1.5.1
}

# No server: tests run the program.
start_duckdb() {
  export OCP_USAGE_TEST_DUCKDB=$CACHE/duckdb/bin/duckdb
}
