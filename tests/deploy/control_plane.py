"""A Kubernetes API server on loopback. It has no controllers and no nodes, so it runs nothing."""

import secrets
from contextlib import contextmanager
from functools import partial

import yaml

from tests.deploy.programs import answers, attempt, running
from tests.servers import free_port


@contextmanager
def api_server(folder):
    """Yields a `kubectl` that can talk to no other cluster."""
    clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token = free_port(), secrets.token_hex()
    (folder / "tokens.csv").write_text(f"{token},tests,tests,system:masters\n")
    # The server makes this pair for TLS before it reads the service accounts' key.
    certificate, key = folder / "apiserver.crt", folder / "apiserver.key"
    cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(certificate)}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "tests", "cluster": cluster}],
        "users": [{"name": "tests", "user": {"token": token}}],
        "contexts": [{"name": "tests", "context": {"cluster": "tests", "user": "tests"}}],
        "current-context": "tests",
    }
    (folder / "kubeconfig").write_text(yaml.safe_dump(config))
    kubectl = partial(
        attempt, "kubectl", f"--kubeconfig={folder / 'kubeconfig'}", f"--cache-dir={folder}"
    )
    with running(
        "etcd",
        f"--data-dir={folder / 'etcd'}",
        f"--listen-client-urls={clients}",
        f"--advertise-client-urls={clients}",
        f"--listen-peer-urls={peers}",
        log=folder / "etcd.log",
    ) as wait_for:
        wait_for(lambda: answers(f"{clients}/health"))
        with running(
            "kube-apiserver",
            f"--etcd-servers={clients}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={port}",
            f"--cert-dir={folder}",
            f"--token-auth-file={folder / 'tokens.csv'}",
            "--authorization-mode=RBAC",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--service-account-issuer=tests",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            log=folder / "apiserver.log",
        ) as wait_for:
            wait_for(lambda: kubectl("get", "--raw=/readyz").returncode == 0)
            yield kubectl
