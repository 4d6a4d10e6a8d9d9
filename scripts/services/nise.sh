# shellcheck shell=bash
# Koku's generator of usage reports and cloud bills. It is a program, so there is nothing to start.

install_nise() {
  pip_install nise koku-nise==5.4.4
}

start_nise() {
  export OCP_USAGE_TEST_NISE=$CACHE/nise/bin/nise
}
