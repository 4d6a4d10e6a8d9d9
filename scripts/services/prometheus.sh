# shellcheck shell=bash

install_prometheus() {
  conda_install prometheus prometheus
}

# No server: a test runs the program with the rules that it wants checked.
start_prometheus() {
  export OCP_USAGE_TEST_PROMETHEUS=$CACHE/prometheus/bin/prometheus
}
