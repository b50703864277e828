"""The queue of a cluster: Dramatiq's broker on Redis, which alone notices a dead worker.

Dramatiq's `Worker` is not used. It polls, has no priority between queues, keeps fetching while it
stops, and forgets the messages that it holds when its connection breaks.
"""

import math
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from dramatiq import BrokerError, Message
from dramatiq.brokers.redis import MAINTENANCE_SCALE, RedisBroker
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from stresslens_workers.errors import RedisUnavailable
from stresslens_workers.job_queue import JobQueue, JobState, Stage
from stresslens_workers.records import ANALYZE_OWNER, SERVER_ID, JobKey

NAMESPACE = "stresslens"
STATES, SWEPT, ENDED_BYTES, EVENTS, HEARTBEATS = (
    f"{NAMESPACE}:{name}" for name in ("states", "swept", "ended-bytes", "events", "__heartbeats__")
)
TIMEOUT_S = 3
# Dramatiq delivers a message again when its holder has been silent for this long.
DEAD_AFTER_S = 8
# After reconnecting to Redis, a server gives the others this long before it takes them for dead.
RECONNECT_S = 5


class RedisQueue(JobQueue):
    def __init__(self, url: str) -> None:
        super().__init__()
        # One retry replaces a connection from before a restart. More would only delay a 503.
        self.client = Redis.from_url(
            url,
            socket_timeout=TIMEOUT_S,
            socket_connect_timeout=TIMEOUT_S,
            health_check_interval=2,
            retry=Retry(NoBackoff(), 1),
        )
        # This one stands for the process, so that Dramatiq also knows which servers are alive.
        self._sender = self._new_broker()
        self._sender.broker_id = SERVER_ID
        self._live_brokers = {self._sender}
        self._subscribed_s = math.inf
        self._sweeps_due_s: list[float] = []

    @contextmanager
    def redis(self) -> Iterator[Any]:
        try:
            yield self.client
        except (RedisError, BrokerError) as error:
            raise RedisUnavailable("The job queue cannot be reached. Try again soon.") from error

    def check(self) -> None:
        # A ping would pass on a Redis that is full, or that cannot write its log.
        with self.redis() as redis:
            redis.set(f"{NAMESPACE}:probe", "", ex=1)

    def send(self, job: JobState) -> None:
        queue, id = _queue_name(job.stage, job.key.owner == ANALYZE_OWNER), job.key.id
        state = job.model_dump_json()
        # The message takes the job's id, so that Dramatiq's own table shows whether it is lost.
        message = Message[None](queue, job.stage, (state,), {}, {"redis_message_id": id})
        with self.redis() as redis:
            redis.hsetnx(STATES, id, state)
            if not redis.hexists(f"{NAMESPACE}:{queue}.msgs", id):
                self._sender.do_enqueue(queue, id, message.encode())
                redis.publish(EVENTS, job.stage)

    @contextmanager
    def take(self, stage: Stage | None) -> Iterator[JobState | None]:
        """Each message is held under an identity of its own, which falls silent afterwards.

        So Dramatiq returns a message whose delivery or receipt was lost, as it does a dead one's.
        """
        assert stage
        broker = self._new_broker()
        with self.redis():
            for waiting in (True, False):
                consumer = broker.consume(_queue_name(stage, waiting), prefetch=1, timeout=0)
                if message := next(consumer):
                    break
            else:
                yield None
                return
            self._live_brokers.add(broker)
            try:
                sent = JobState.model_validate_json(message.args[0])
                yield next((job for job in self.states([sent.key.id]) if job.stage == stage), sent)
            except BaseException:
                consumer.requeue([message])
                self.notify(stage)
                raise
            else:
                consumer.ack(message)
            finally:
                self._live_brokers.remove(broker)

    def save(self, job: JobState) -> None:
        with self.redis() as redis:
            redis.hset(STATES, job.key.id, job.model_dump_json())

    def remove(self, key: JobKey) -> None:
        """Its message stays until a worker takes it, and finds that there is nothing to do."""
        with self.redis() as redis:
            redis.hdel(STATES, key.id)

    def states(self, ids: Sequence[str] | None = None) -> list[JobState]:
        with self.redis() as redis:
            found = redis.hmget(STATES, ids) if ids else redis.hvals(STATES)
        return [JobState.model_validate_json(each) for each in found if each]

    def claim_sweep(self, every_s: float) -> bool:
        """The mark of the last sweep expires, and is lost with the rest of Redis's data."""
        with self.redis() as redis:
            if forced := min(self._sweeps_due_s, default=math.inf) <= time.monotonic():
                self._sweeps_due_s.pop(0)
            return bool(redis.set(SWEPT, "", px=int(every_s * 1000), nx=not forced))

    def share_ended_bytes(self, measured: int | None) -> int:
        with self.redis() as redis:
            if measured is not None:
                redis.set(ENDED_BYTES, measured)
            return int(redis.get(ENDED_BYTES) or 0)

    def is_abandoned(self, key: JobKey) -> bool:
        if key.owner != ANALYZE_OWNER or time.monotonic() - self._subscribed_s < RECONNECT_S:
            return False
        with self.redis() as redis:
            return key.server_id != SERVER_ID and redis.zscore(HEARTBEATS, key.server_id) is None

    def notify(self, topic: str) -> None:
        with suppress(RedisError):
            self.client.publish(EVENTS, topic)

    def connect(self) -> None:
        """Start to receive notifications."""
        threading.Thread(target=self._listen, name="redis", daemon=True).start()

    def _listen(self) -> None:
        while True:
            with suppress(RedisError), self.client.pubsub() as events:
                events.subscribe(EVENTS)
                shown_s = -math.inf
                while True:
                    event, now_s = events.get_message(timeout=1) or {}, time.monotonic()
                    if event.get("type") == "message":
                        super().notify(event["data"].decode())
                    elif event.get("type") == "subscribe":
                        # Redis may have lost its last writes, or another server may have died.
                        self._subscribed_s = now_s
                        self._sweeps_due_s = [now_s, now_s + DEAD_AFTER_S + 2]
                    if now_s - shown_s >= 1:
                        shown_s = now_s
                        for broker in self._live_brokers.copy():
                            broker.do_qsize("none")  # Any call shows Dramatiq that it is alive.
            self._subscribed_s = math.inf
            time.sleep(0.5)

    def _new_broker(self) -> RedisBroker:
        return RedisBroker(  # type: ignore[no-untyped-call]
            client=self.client,
            namespace=NAMESPACE,
            middleware=[],
            heartbeat_timeout=DEAD_AFTER_S * 1000,
            maintenance_chance=MAINTENANCE_SCALE,  # Every call looks for dead workers.
        )


def _queue_name(stage: Stage, waiting: bool) -> str:
    return f"{stage}-{'waiting' if waiting else 'jobs'}"
