# shellcheck shell=bash
# shellcheck source=scripts/services/certificates.sh
. "$(dirname "${BASH_SOURCE[0]}")/certificates.sh"

KAFKA_POM=$(dirname "${BASH_SOURCE[0]}")/kafka-pom.xml

install_kafka() {
  command -v java >/dev/null && command -v openssl >/dev/null || return 1
  cmp -s "$KAFKA_POM" "$CACHE/kafka/pom.xml" && return
  command -v mvn >/dev/null || return 1
  rm -rf "$CACHE/kafka"
  mvn --quiet --batch-mode --file "$KAFKA_POM" dependency:copy-dependencies \
    -DoutputDirectory="$CACHE/kafka/lib" >&2 || return 1
  cp "$KAFKA_POM" "$CACHE/kafka/pom.xml"
}

# Starting it again after `stop kafka` keeps its ports and data. The second port wants SASL over TLS.
start_kafka() {
  local java=(java -Xmx768m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -cp "$CACHE/kafka/lib/*")
  if [ ! -d "$RUN/kafka" ]; then
    KAFKA_PORT=$(free_port)
    KAFKA_TLS_PORT=$(free_port)
    make_certificates || return 1
    cat "$RUN/tls/server.key" "$RUN/tls/server.pem" >"$RUN/tls/kafka.pem"
    local controller login=org.apache.kafka.common.security
    controller=127.0.0.1:$(free_port)
    cat >"$RUN/kafka.properties" <<END
process.roles=broker,controller
node.id=1
controller.quorum.bootstrap.servers=$controller
controller.listener.names=CONTROLLER
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
listeners=PLAINTEXT://127.0.0.1:$KAFKA_PORT,SASL_SSL://127.0.0.1:$KAFKA_TLS_PORT,CONTROLLER://$controller
advertised.listeners=PLAINTEXT://127.0.0.1:$KAFKA_PORT,SASL_SSL://127.0.0.1:$KAFKA_TLS_PORT,CONTROLLER://$controller
listener.name.sasl_ssl.ssl.keystore.type=PEM
listener.name.sasl_ssl.ssl.keystore.location=$RUN/tls/kafka.pem
listener.name.sasl_ssl.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl_ssl.plain.sasl.jaas.config=$login.plain.PlainLoginModule required user_usage="kafka-secret";
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=$login.scram.ScramLoginModule required;
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=$login.scram.ScramLoginModule required;
log.dirs=$RUN/kafka
num.partitions=8
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
END
    "${java[@]}" kafka.tools.StorageTool format --standalone --cluster-id b2NwLXVzYWdlLXRlc3RzIQ \
      --add-scram 'SCRAM-SHA-256=[name=usage,password=kafka-secret]' \
      --add-scram 'SCRAM-SHA-512=[name=usage,password=kafka-secret]' \
      --config "$RUN/kafka.properties" >"$RUN/kafka.log" 2>&1 || { cat "$RUN/kafka.log" >&2; return 1; }
  fi
  : >"$RUN/kafka.log"
  spawn kafka "${java[@]}" kafka.Kafka "$RUN/kafka.properties"
  export OCP_USAGE_TEST_KAFKA="127.0.0.1:$KAFKA_PORT" OCP_USAGE_TEST_KAFKA_TLS="127.0.0.1:$KAFKA_TLS_PORT"
  wait_until kafka grep -q 'Kafka Server started' "$RUN/kafka.log"
}
