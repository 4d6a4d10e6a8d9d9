# shellcheck shell=bash

install_trino() {
  conda_install trino trino-server
}

# Needs MinIO to run. The catalog `hive` has Trino's defaults, and `direct` allows register_partition.
start_trino() {
  local home=$CACHE/trino/opt/trino-server dir=$RUN/trino port catalog
  port=$(free_port)
  mkdir -p "$dir/etc/catalog" "$dir/plugin"
  ln -sfn "$home/plugin/hive" "$dir/plugin/hive"
  cat >"$dir/etc/config.properties" <<END
coordinator=true
node-scheduler.include-coordinator=true
http-server.http.port=$port
http-server.log.enabled=false
discovery.uri=http://127.0.0.1:$port
node.environment=test
node.bind-ip=127.0.0.1
node.internal-address=127.0.0.1
plugin.dir=$dir/plugin
END
  for catalog in hive direct; do
    cat >"$dir/etc/catalog/$catalog.properties" <<END
connector.name=hive
hive.metastore=file
hive.metastore.catalog.dir=s3://lake/metastore-$catalog-$port
hive.s3.endpoint=$OCP_USAGE_TEST_S3
hive.s3.path-style-access=true
hive.s3.aws-access-key=minioadmin
hive.s3.aws-secret-key=minioadmin
hive.parquet.time-zone=UTC
hive.security=allow-all
END
  done
  echo hive.allow-register-partition-procedure=true >>"$dir/etc/catalog/direct.properties"
  AWS_EC2_METADATA_DISABLED=true spawn trino env --chdir "$dir" "$CACHE/trino/bin/java" -Xmx2G \
    -XX:+UseG1GC -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256M \
    -Duser.timezone=UTC -Djdk.attach.allowAttachSelf=true \
    -Dconfig=etc/config.properties -cp "$home/lib/*" io.trino.server.TrinoServer
  export OCP_USAGE_TEST_TRINO=http://127.0.0.1:$port
  wait_until trino grep -q 'SERVER STARTED' "$RUN/trino.log"
}
