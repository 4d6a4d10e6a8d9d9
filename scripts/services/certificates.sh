# shellcheck shell=bash

# A throwaway authority in $RUN/tls, and its certificate for 127.0.0.1 and localhost.
make_certificates() {
  local dir=$RUN/tls
  export OCP_USAGE_TEST_CA=$dir/ca.pem
  [ ! -e "$dir/server.pem" ] || return 0
  mkdir -p "$dir"
  {
    openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj '/CN=ocp-usage test authority' \
      -keyout "$dir/ca.key" -out "$dir/ca.pem" &&
      openssl req -newkey rsa:2048 -nodes -subj /CN=localhost -keyout "$dir/server.key" -out "$dir/server.csr" &&
      openssl x509 -req -days 2 -set_serial 1 -in "$dir/server.csr" -CA "$dir/ca.pem" -CAkey "$dir/ca.key" \
        -extfile <(echo 'subjectAltName=IP:127.0.0.1,DNS:localhost') -out "$dir/server.pem"
  } >"$dir/log" 2>&1 || { cat "$dir/log" >&2; return 1; }
}
