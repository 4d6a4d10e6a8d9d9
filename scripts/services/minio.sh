# shellcheck shell=bash

install_minio() {
  conda_install minio minio-server
}

# Starting it again after `stop minio` keeps its port and data.
start_minio() {
  MINIO_PORT=${MINIO_PORT:-$(free_port)}
  mkdir -p "$RUN/minio/lake" "$RUN/minio/ros" # a folder becomes a bucket
  MINIO_UPDATE=off MINIO_BROWSER=off MINIO_PROMETHEUS_AUTH_TYPE=public \
    MINIO_ROOT_USER=minioadmin MINIO_ROOT_PASSWORD=minioadmin \
    spawn minio "$CACHE/minio/bin/minio" server "$RUN/minio" --address "127.0.0.1:$MINIO_PORT"
  export OCP_USAGE_TEST_S3="http://127.0.0.1:$MINIO_PORT"
  wait_until minio curl --noproxy '*' --fail --silent "$OCP_USAGE_TEST_S3/minio/health/cluster"
}
