import pytest

from tests.servers import serving
from tests.service.calls import post, problem, stresslens

KEY = {"authorization": "Bearer second"}


@pytest.fixture(scope="module")
def guarded():
    with serving(
        STRESSLENS_WORKERS="1",
        STRESSLENS_API_KEYS="first, second",
        STRESSLENS_ALLOWED_HOSTS="Lab.example",
        STRESSLENS_ALLOWED_ORIGINS="https://app.example/",
        STRESSLENS_MAX_UPLOAD_MB="0.5",
        STRESSLENS_MAX_DURATION_S="0.5",
    ) as running:
        yield running


@pytest.mark.parametrize(
    "value", [b"", b"Bearer", b"Bearer secon", b"Basic second", b"Bearer \xe9"]
)
def test_with_keys_set_a_valid_one_is_needed(guarded, clip, value):
    problem(response := post(guarded, clip, {"authorization": value}), 401, "unauthorized")
    assert response.headers["www-authenticate"] == "Bearer"
    problem(guarded.client.get("/v1/models", headers={"authorization": value}), 401, "unauthorized")


def test_any_listed_key_works_and_probes_need_none(guarded):
    assert guarded.client.get("/v1/models", headers=KEY).is_success
    assert guarded.client.get("/healthz", headers={"host": "pod.example"}).is_success


def test_size_is_limited_with_or_without_a_stated_length(guarded):
    for content in (bytes(600_000), iter([bytes(100_000)] * 6)):
        response = guarded.client.post("/v1/analyze", content=content, headers=KEY)
        assert "0.5 MB" in problem(response, 413, "too_large")


def test_duration_is_limited(guarded, clip):
    problem(post(guarded, clip, KEY), 413, "too_long")


@pytest.mark.parametrize("origin", ["https://other.example", "null", "http://127.0.0.1:1"])
def test_another_site_cannot_post_a_form(server, clip, origin):
    problem(post(server, clip, {"origin": origin}), 403, "origin_not_allowed")


def test_the_servers_own_pages_can(server, clip):
    assert post(server, clip, {"origin": str(server.client.base_url).rstrip("/")}).is_success


def test_a_name_that_was_rebound_to_this_machine_is_refused(server):
    problem(
        server.client.get("/v1/models", headers={"host": "other.example"}), 403, "host_not_allowed"
    )
    for host in ("localhost:8000", "[::1]:8000"):
        assert server.client.get("/v1/models", headers={"host": host}).is_success


def test_listed_hosts_and_origins_are_let_in(guarded):
    headers = {"host": "lab.example:8000", "origin": "https://app.example"}
    response = guarded.client.get("/v1/models", headers=headers | KEY)
    assert response.is_success
    assert response.headers["access-control-allow-origin"] == "https://app.example"
    asking = {
        "access-control-request-method": "POST",
        "access-control-request-headers": "authorization",
    }
    assert guarded.client.options("/v1/analyze", headers=headers | asking).is_success


def test_listening_beyond_loopback_with_no_keys_is_refused():
    result = stresslens("serve", "--host", "0.0.0.0", "--port", "0")
    assert result.returncode == 2
    assert "STRESSLENS_API_KEYS" in result.stderr
