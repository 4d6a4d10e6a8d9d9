# shellcheck shell=bash
# shellcheck source=scripts/services/certificates.sh
. "$(dirname "${BASH_SOURCE[0]}")/certificates.sh"

install_minio_tls() {
  command -v openssl >/dev/null && conda_install minio minio-server
}

# A second MinIO, whose certificate only the tests' own authority vouches for.
start_minio_tls() {
  local dir=$RUN/minio_tls address
  address=127.0.0.1:$(free_port)
  make_certificates || return 1
  mkdir -p "$dir/data/lake" "$dir/certs"
  cp "$RUN/tls/server.pem" "$dir/certs/public.crt"
  cp "$RUN/tls/server.key" "$dir/certs/private.key"
  MINIO_UPDATE=off MINIO_BROWSER=off MINIO_ROOT_USER=minioadmin MINIO_ROOT_PASSWORD=minioadmin \
    spawn minio_tls "$CACHE/minio/bin/minio" server "$dir/data" --certs-dir "$dir/certs" --address "$address"
  export OCP_USAGE_TEST_S3_TLS=https://$address
  wait_until minio_tls curl --noproxy '*' --fail --silent --cacert "$OCP_USAGE_TEST_CA" \
    "$OCP_USAGE_TEST_S3_TLS/minio/health/cluster"
}
