# A kubeconfig that uses every supported field. Each context becomes a seed.
apiVersion: v1
kind: Config
clusters:
  - name: verified
    cluster:
      server: https://[::1]:6443/prefix/
      tls-server-name: cluster.example
      certificate-authority: ca.crt
      proxy-url: socks5://127.0.0.1:1080
      extensions: [{name: client.authentication.k8s.io/exec, extension: {audience: a}}]
  - {name: unverified, cluster: {server: "127.0.0.1:6443", insecure-skip-tls-verify: true}}
users:
  - {name: token, user: {token: t, tokenFile: token, as: someone, as-uid: "1", as-groups: [group]}}
  - {name: certificate, user: {client-certificate-data: LS0tLS1CRUdJTiA=, client-key: client.key}}
  - name: plugin
    user:
      exec:
        apiVersion: client.authentication.k8s.io/v1
        command: ./never-run
        args: [get-token]
        env: [{name: PROFILE, value: p}]
        interactiveMode: Never
        installHint: Install it.
        provideClusterInfo: true
contexts:
  - {name: token, context: {cluster: verified, user: token, namespace: agents}}
  - {name: certificate, context: {cluster: unverified, user: certificate}}
  - {name: plugin, context: {cluster: verified, user: plugin}}
