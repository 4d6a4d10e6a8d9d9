# shellcheck shell=bash
# shellcheck source=scripts/services/certificates.sh
. "$(dirname "${BASH_SOURCE[0]}")/certificates.sh"

# PostgreSQL refuses to run as root, and nobody else can reach a cache in root's home.
POSTGRES_CACHE=$CACHE
AS_POSTGRES=(env)
if ((EUID == 0)); then
  AS_POSTGRES=(setpriv --reuid 65534 --regid 65534 --clear-groups env --chdir /)
  "${AS_POSTGRES[@]}" test -x "$CACHE" || POSTGRES_CACHE=/var/cache/ocp-usage
fi

install_postgres() {
  command -v openssl >/dev/null && CACHE=$POSTGRES_CACHE conda_install postgres postgresql
}

# Starting it again after `stop postgres` keeps its port and data.
start_postgres() {
  local bin=$POSTGRES_CACHE/postgres/bin dir=$RUN/postgres
  POSTGRES_PORT=${POSTGRES_PORT:-$(free_port)}
  make_certificates || return 1
  if [ ! -d "$dir" ]; then
    mkdir "$dir"
    install -m 600 "$RUN/tls/server.pem" "$RUN/tls/server.key" "$dir"
    if ((EUID == 0)); then chmod o+x "$RUN" && chown -R 65534:65534 "$dir"; fi
    "${AS_POSTGRES[@]}" "$bin/initdb" --pgdata "$dir/data" --username postgres --auth trust --no-sync \
      --encoding UTF8 --locale C >"$RUN/postgres.log" 2>&1 || { cat "$RUN/postgres.log" >&2; return 1; }
    # Tests of passwords create roles whose names start with this word.
    sed -i '1i host all /^password_ 127.0.0.1/32 scram-sha-256' "$dir/data/pg_hba.conf"
  fi
  spawn postgres "${AS_POSTGRES[@]}" "$bin/postgres" -D "$dir/data" -h 127.0.0.1 -p "$POSTGRES_PORT" -k '' \
    -c ssl=on -c ssl_cert_file="$dir/server.pem" -c ssl_key_file="$dir/server.key"
  export OCP_USAGE_TEST_POSTGRES="postgres://postgres@127.0.0.1:$POSTGRES_PORT/postgres"
  wait_until postgres "$bin/pg_isready" --dbname "$OCP_USAGE_TEST_POSTGRES"
}
