# shellcheck shell=bash

install_kubernetes() {
  conda_install kubernetes 'kubernetes-server=1.34' 'kubernetes-client=1.34' etcd openssl
}

# An API server alone: no controller, scheduler or kubelet runs, so objects are only stored.
start_kubernetes() {
  local bin=$CACHE/kubernetes/bin dir=$RUN/kubernetes etcd port token
  rm -rf "$dir"
  mkdir -p "$dir"

  etcd=http://127.0.0.1:$(free_port)
  spawn etcd "$bin/etcd" --data-dir "$dir/etcd" \
    --listen-client-urls "$etcd" --advertise-client-urls "$etcd" \
    --listen-peer-urls http://127.0.0.1:0
  wait_until etcd curl --noproxy '*' --fail --silent "$etcd/health" || return 1

  port=$(free_port)
  token=$("$bin/openssl" rand -hex 16) || return 1
  echo "$token,admin,admin,system:masters" >"$dir/tokens.csv"
  "$bin/openssl" genrsa -out "$dir/service-accounts.key" 2048 2>/dev/null || return 1
  # The watch cache needs progress notifications that conda-forge's etcd is too old to send.
  spawn kubernetes "$bin/kube-apiserver" --etcd-servers="$etcd" --watch-cache=false \
    --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port="$port" \
    --cert-dir="$dir/certs" --endpoint-reconciler-type=none \
    --service-cluster-ip-range=10.0.0.0/24 \
    --service-account-key-file="$dir/service-accounts.key" \
    --service-account-signing-key-file="$dir/service-accounts.key" \
    --service-account-issuer="https://127.0.0.1:$port" \
    --token-auth-file="$dir/tokens.csv" --authorization-mode=RBAC

  cat >"$dir/kubeconfig" <<KUBECONFIG
apiVersion: v1
kind: Config
current-context: test
contexts:
  - name: test
    context: {cluster: test, user: admin}
clusters:
  - name: test
    cluster:
      server: https://127.0.0.1:$port
      certificate-authority: "$dir/certs/apiserver.crt"
users:
  - name: admin
    user: {token: "$token"}
KUBECONFIG
  export OCP_USAGE_TEST_KUBECONFIG=$dir/kubeconfig OCP_USAGE_TEST_KUBECTL=$bin/kubectl
  wait_until kubernetes "$bin/kubectl" --kubeconfig "$dir/kubeconfig" get --raw /readyz
}
