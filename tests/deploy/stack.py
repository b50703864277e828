"""The compose stack with no engine: each service's own command and variables, as a process.

Only addresses and paths are changed, to loopback ports and a temporary folder.
"""

import os
import shutil
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

import httpx
import yaml

from tests.deploy import compose, dockerfile
from tests.deploy.programs import answers, attempt, program, running
from tests.media import ROOT
from tests.servers import STRESSLENS, free_port

PROMETHEUS = ROOT / "monitoring" / "prometheus"
ROLES = ("api", "ingest", "score")


@dataclass(frozen=True)
class Stack:
    ports: dict[str, int]

    def url(self, service):
        return f"http://127.0.0.1:{self.ports[service]}"

    def prometheus(self, route, **parameters):
        url = f"{self.url('prometheus')}/api/v1/{route}"
        reply = httpx.get(url, params=parameters, trust_env=False).json()
        assert reply["status"] == "success", reply
        return reply["data"]

    def values(self, query):
        return [float(each["value"][1]) for each in self.prometheus("query", query=query)["result"]]


def on_loopback(arguments, port):
    return [{"0.0.0.0": "127.0.0.1", "8000": str(port)}.get(each, each) for each in arguments]


def scrape_config():
    return yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())


def dns_names(services):
    """Which service answers to each name on compose's network."""
    return {
        alias: name
        for name, service in services.items()
        for alias in [name, *(service["networks"]["default"] or {}).get("aliases", [])]
    }


@contextmanager
def stack(folder, secrets):
    program("prometheus")
    services = compose.services("cpu", secrets)
    ports = {name: free_port() for name in services}
    found = Stack(ports)
    moves = {
        "@redis:6379": f"@127.0.0.1:{ports['redis']}",
        "/var/lib/stresslens": str(folder),
        "/etc/prometheus": str(folder),
        "/run/stresslens": str(folder),
        "=/prometheus": f"={folder / 'samples'}",
    }

    def moved(text):
        for old, new in moves.items():
            text = text.replace(old, new)
        return text

    def env(name):
        return os.environ | {key: moved(v) for key, v in services[name]["environment"].items()}

    (folder / "prometheus.yml").write_text(moved(_quick_config(services, ports)))
    shutil.copy(PROMETHEUS / "alerts.yml", folder)
    with ExitStack() as started:

        def start(name, *command):
            log = folder / f"{name}.log"
            return started.enter_context(running(*command, log=log, cwd=folder, env=env(name)))

        redis, port = services["redis"], str(ports["redis"])
        _, cli, *ping = redis["healthcheck"]["test"]
        wait_for = start("redis", *redis["command"], "--bind", "127.0.0.1", "--port", port)
        wait_for(lambda: attempt(cli, "-p", port, *ping, env=env("redis")).returncode == 0)

        waits = {}
        for name in ROLES:
            arguments = services[name]["command"] or dockerfile.default_arguments("cpu")
            waits[name] = start(name, STRESSLENS, *on_loopback(arguments, ports[name]))
        for name, wait_for in waits.items():
            wait_for(partial(answers, f"{found.url(name)}/readyz"))

        command = map(
            moved, services["prometheus"]["entrypoint"] + services["prometheus"]["command"]
        )
        address = f"--web.listen-address=127.0.0.1:{ports['prometheus']}"
        wait_for = start("prometheus", *command, address)
        wait_for(partial(answers, f"{found.url('prometheus')}/-/ready"))
        wait_for(lambda: len(found.values("up")) == len(ROLES))
        yield found


def _quick_config(services, ports):
    """Scrapes each second, and lists the targets as DNS discovery would."""
    config = scrape_config()
    config["global"] = dict.fromkeys(config["global"], "1s")
    (job,) = config["scrape_configs"]
    (discovery,) = job.pop("dns_sd_configs")
    job["static_configs"] = [
        {
            "targets": [f"127.0.0.1:{ports[dns_names(services)[name]]}"],
            "labels": {"__meta_dns_name": name},
        }
        for name in discovery["names"]
    ]
    return yaml.safe_dump(config)
