"""What compose and Kubernetes ask of `stresslens`, checked by its own parser and settings."""

import os
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import pytest
from typer.main import get_command

from stresslens_service.cli.main import app
from stresslens_service.settings import Settings
from tests.deploy import compose, dockerfile, manifests
from tests.deploy.stack import ROLES

# How long a process may take to exit, once it has drained.
EXIT_S = 10


@dataclass(frozen=True)
class Container:
    name: str
    image: str
    arguments: list[str]
    env: dict[str, str]
    port: int
    grace_s: int
    writable: list[str]

    @property
    def settings(self):
        env = dockerfile.variables(self.image, {"PATH": ""}) | self.env
        with patch.dict(os.environ, env):
            return Settings.load()


def from_compose(device, secrets):
    services = compose.services(device, secrets)
    for name in ROLES:
        service, image = services[name], services[name]["build"]["target"]
        yield Container(
            name,
            image,
            service["command"] or dockerfile.default_arguments(image),
            service["environment"],
            int(dockerfile.last(image, "EXPOSE")),
            int(service["stop_grace_period"].removesuffix("s")),
            [each["target"] for each in service["volumes"]],
        )


def from_kubernetes(device, secrets):
    for name in (*ROLES, "stream"):
        pod = manifests.pods(device)[name]
        main = manifests.container(pod)
        image = "gpu" if "-gpu:" in main["image"] else "cpu"
        pause_s = main["lifecycle"]["preStop"]["sleep"]["seconds"] if "lifecycle" in main else 0
        yield Container(
            name,
            image,
            main.get("args") or dockerfile.default_arguments(image),
            manifests.environment(device, pod, secrets),
            main["ports"][0]["containerPort"],
            pod["spec"]["terminationGracePeriodSeconds"] - pause_s,
            [each["mountPath"] for each in main["volumeMounts"]],
        )


@pytest.fixture(params=[from_compose, from_kubernetes])
def containers(request, device, secrets):
    return list(request.param(device, secrets))


def test_each_command_exists_and_listens_on_its_port(containers):
    for container in containers:
        role = ["serve"] if container.name in ("api", "stream") else ["worker", container.name]
        assert container.arguments[: len(role)] == role
        command, rest = get_command(app), list(container.arguments)
        while hasattr(command, "commands"):
            command = command.commands[rest.pop(0)]
        options = command.make_context("stresslens", rest).params
        assert (options["host"], options["port"]) == ("0.0.0.0", container.port)
        assert not options["no_auth"]


def test_the_settings_are_valid_and_make_a_cluster(containers):
    for container in containers:
        assert container.settings.redis_url
        assert container.settings.store_url
        assert (container.settings.device == "tensorrt") == (container.image == "gpu")


def test_workers_hold_no_key_but_that_of_prometheus(containers, secrets):
    for container in containers:
        keys = {key.get_secret_value() for key in container.settings.api_keys}
        users = set() if container.arguments[0] == "worker" else {secrets["API_KEYS"]}
        assert keys == {secrets["METRICS_KEY"], *users}


def test_each_has_the_time_to_drain(containers):
    for container in containers:
        assert container.grace_s > container.settings.drain_s + EXIT_S


def test_each_can_write_where_it_must(containers):
    for container in containers:
        assert "/tmp" in container.writable
        if container.image == "gpu":
            assert container.settings.engine_cache_dir in map(Path, container.writable)


def test_a_pod_is_not_evicted_for_the_uploads_that_it_accepts(device, secrets):
    for container in from_kubernetes(device, secrets):
        volumes = manifests.pods(device)[container.name]["spec"]["volumes"]
        (limit,) = (each["emptyDir"]["sizeLimit"] for each in volumes if each["name"] == "tmp")
        settings = container.settings
        assert settings.max_requests * settings.max_upload_mb < 1024 * int(limit.removesuffix("Gi"))
