"""Analysing on a StressLens server. See docs/python.md."""

from typing import Any, Unpack
from urllib.parse import quote

import httpx
from pydantic import TypeAdapter

from stresslens.errors import BadField, StressLensError
from stresslens.inputs import Video, VideoFields, open_video, progress_bar
from stresslens.options import BehaviourLike, Fields, Progress, given_self_report
from stresslens.schema import Analysis, Score

# The server decides how long an analysis may take, so there is no limit on waiting for an answer.
TIMEOUT = httpx.Timeout(None, connect=10, write=120)
PROGRESS_EVERY_S = 1


class Client:
    """Gives the same results as an `Analyzer`, and loads no model. Threads may share it."""

    def __init__(self, url: str = "http://localhost:8000", key: str | None = None) -> None:
        if not url.lower().startswith(("http://", "https://")):
            raise BadField("The server's address must start with http:// or https://.")
        self._http = httpx.Client(
            base_url=url,
            headers={b"Authorization": f"Bearer {key.strip()}".encode()} if key else None,
            timeout=TIMEOUT,
            # No connection stays open, so a Client needs no closing.
            limits=httpx.Limits(max_keepalive_connections=0),
        )

    def __repr__(self) -> str:
        return f"<Client of {self._http.base_url.copy_with(userinfo=b'')}>"

    def analyze(
        self,
        video: Video,
        *,
        progress: bool | Progress | None = None,
        **fields: Unpack[VideoFields],
    ) -> Analysis:
        """Upload a video or a photo, and wait for its Analysis. The server keeps nothing of it.

        Only a job reports its progress, so with `progress` this makes one and then deletes it.
        """
        if not progress:
            return Analysis.from_json(self._upload("/v1/analyze", video, fields).content)
        job_id = self.submit(video, **fields)
        try:
            return self.result(job_id, progress=progress)
        finally:
            self.delete(job_id)

    def score(self, text: str | None = None, behaviour: BehaviourLike = None) -> Score:
        """Score text, daily behaviour or both, with no video."""
        body = given_self_report({"text": text, "behaviour": behaviour}).model_dump()
        return TypeAdapter(Score).validate_json(self._send("POST", "/v1/score", json=body).content)

    def submit(self, video: Video, **fields: Unpack[VideoFields]) -> str:
        """Upload a video as a job, which outlives this program and the server. Return its id."""
        return str(self._upload("/v1/jobs", video, fields).json()["id"])

    def result(self, job_id: str, *, progress: bool | Progress | None = None) -> Analysis:
        """Wait for a job to end, and return its Analysis or raise its error."""
        with progress_bar(f"job {job_id[-6:]}", progress) as show:
            while True:
                job = self._send("GET", _job_path(job_id), params={"wait": PROGRESS_EVERY_S}).json()
                show(job["progress"], 1)
                if job["error"]:
                    raise StressLensError(job["error"]["message"], job["error"]["code"])
                if job["result"]:
                    return TypeAdapter(Analysis).validate_python(job["result"])

    def delete(self, job_id: str) -> None:
        """Stop a job if it is open, and erase all that the server holds of it."""
        self._send("DELETE", _job_path(job_id))

    def _upload(self, path: str, video: Video, fields: VideoFields) -> httpx.Response:
        form = Fields.of_form(fields).to_form()
        with open_video(video) as named_file:
            return self._send("POST", path, files={"video": named_file}, data=form)

    def _send(self, method: str, path: str, **request: Any) -> httpx.Response:
        try:
            response = self._http.request(method, path, **request)
        except httpx.RequestError as error:
            raise StressLensError(
                f"The server cannot be reached: {error}", "unavailable"
            ) from error
        content_type = response.headers.get("content-type", "")
        if response.status_code == 401:
            raise StressLensError("The server needs a valid key: Client(url, key).", "unauthorized")
        if content_type == "application/problem+json":
            raise StressLensError(response.json()["detail"], response.json()["code"])
        if response.status_code != 204 and not (response.is_success and "json" in content_type):
            status = f"{response.status_code} {response.reason_phrase}"
            raise StressLensError(f"The answer, {status}, is not from StressLens.", "unavailable")
        return response


def _job_path(job_id: str) -> str:
    return f"/v1/jobs/{quote(job_id, safe='')}"
