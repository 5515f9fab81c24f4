"""Run a crawl in a child process: Scrapy's reactor cannot be restarted, and a process can be killed at a deadline."""

import json
import logging
import os
import sys
import tempfile
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, suppress
from hashlib import sha256
from pathlib import Path
from subprocess import PIPE, Popen
from threading import Event, Timer
from typing import IO, Any
from zoneinfo import ZoneInfo

from shoprec.config.secrets import get_secret
from shoprec.config.sources import Source
from shoprec.crawler.spool import create_spool, read_records, write_rows
from shoprec.crawler.state import WEB_PAGES_FORMAT, CrawlJob, PageCacheEntry, SourceState
from shoprec.errors import InputError
from shoprec.messages import crawls as messages
from shoprec.messages.serialization import from_json_value
from shoprec.messages.tasks import PAGES_READ
from shoprec.records.source import Record, SourceData, batch_records

PROGRESS_KEYS = ("pages/requested", "records/products", "records/reviews")

logger = logging.getLogger(__name__)


def get_source_secrets(shop_directory: Path, source: Source) -> dict[str, str]:
    """Return the secrets that `source` names, which the child process receives as environment variables."""
    names = filter(None, (source.key_env, source.signature_env, source.signature_input_env))
    return {name: get_secret(shop_directory, name) for name in names}


def crawl_source(
    source: Source, *, timezone: ZoneInfo, state: str | None, work_directory: Path, secrets: Mapping[str, str] = {}
) -> SourceData:
    """Crawl one shop. Errors are reported in `problems`, and batches are read lazily from `work_directory`."""
    assert source.url
    job = CrawlJob(source=source, url=source.url, timezone=timezone.key, state=load_state(state, source))
    result, records = run_job(job, work_directory, secrets)
    result.batches = batch_records(records)
    return result


def preview_page(source: Source, url: str, *, timezone: ZoneInfo, secrets: Mapping[str, str] = {}) -> list[Record]:
    """Return the records that a crawl would read from `url` and its review pages."""
    job = CrawlJob(source=source, url=url, timezone=timezone.key, is_preview=True)
    result, record_stream = run_job(job, None, secrets)
    records, problems = list(record_stream), result.failures + result.problems
    if problems and not records:
        raise InputError(problems[0])
    for problem in problems:
        logger.warning("%s", problem)
    return records


def load_state(state_json: str | None, source: Source) -> SourceState:
    """Parse the stored state. If the selectors have changed, drop the validators so that every page is read again."""
    state = SourceState()
    with suppress(ValueError):  # an unreadable state results in a full crawl
        state = SourceState.model_validate_json(state_json or "{}")
    selectors_digest = sha256(repr(source.selectors).encode()).hexdigest()
    if state.selectors_digest != selectors_digest:
        state.page_cache = {key: entry._replace(validators={}) for key, entry in state.page_cache.items()}
        state.selectors_digest = selectors_digest
    return state


def run_job(
    job: CrawlJob, work_directory: Path | None, secrets: Mapping[str, str]
) -> tuple[SourceData, Iterator[Record]]:
    """Run `job`, and return its result and its records."""
    with create_spool(job.url, work_directory) as spool:
        result = collect_result(job, spool, secrets)
    return result, read_records(spool)


def collect_result(job: CrawlJob, spool: IO[bytes], secrets: Mapping[str, str]) -> SourceData:
    """Build the result and the next state from the child's messages, and write its records to `spool`."""
    result = SourceData(job.url, format_name=WEB_PAGES_FORMAT, crawled=True)
    state, page_cache = job.state, {}
    stats: dict[str, int] = {}
    with closing(stream_messages(job, secrets)) as child_messages:
        for message in child_messages:
            match message:
                case ["records", rows]:
                    write_rows(spool, rows)
                case ["coverage", has_all_orders, has_all_reviews]:
                    result.has_all_orders |= has_all_orders
                    result.has_all_reviews |= has_all_reviews
                case ["complete_items", review_item_ids, tag_item_ids]:
                    result.items_with_all_reviews.update(review_item_ids)
                    result.items_with_all_tags.update(tag_item_ids)
                case ["failure", failure]:
                    result.failures.append(from_json_value(failure))
                case ["format", format_name]:
                    result.format_name = state.format_name = format_name
                case ["state", entries, cursors]:
                    for key, (url, validators, products, *fields) in entries.items():
                        page_cache[key] = PageCacheEntry(url, validators, list(map(tuple, products)), *fields)
                    state.cursors |= cursors
                case ["problem", problem]:
                    result.problems.append(from_json_value(problem))
                case ["skipped", reason, page_count]:
                    result.skipped[from_json_value(reason)] += page_count
                case ["progress", stats]:
                    page_count, item_count, review_count = (stats.get(key, 0) for key in PROGRESS_KEYS)
                    logger.info(PAGES_READ(page_count=page_count, item_count=item_count, review_count=review_count))
                case ["finished", stats, is_complete]:
                    result.complete = is_complete
    if result.complete and not stats.get("records/products"):
        advice = messages.CHECK_SELECTORS() if job.source.selectors else messages.ADD_SELECTORS()
        result.complete = False
        result.failures.append(messages.NO_PRODUCTS(url=job.url, advice=advice))
    unvisited = {key: entry for key, entry in state.page_cache.items() if key not in page_cache}
    state.page_cache = page_cache if result.complete else unvisited | page_cache
    result.state = state.model_dump_json(by_alias=True)
    return result


def stream_messages(job: CrawlJob, secrets: Mapping[str, str]) -> Generator[list[Any], None, None]:
    """Start the child process and yield its messages. Its stdin stays open, so that it exits if this process dies."""
    command = [sys.executable, "-P", "-m", "shoprec.crawler"]
    environment = {**os.environ, **secrets, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    minutes, timed_out = job.source.max_minutes, Event()
    with (
        tempfile.TemporaryFile() as stderr,
        Popen(command, stdin=PIPE, stdout=PIPE, stderr=stderr, env=environment) as child,
    ):
        assert child.stdin and child.stdout

        def kill_at_deadline() -> None:
            timed_out.set()
            child.kill()

        timer = Timer(minutes * 60, kill_at_deadline)
        timer.daemon = True
        timer.start()
        try:
            with suppress(OSError):  # an immediate exit is reported below
                child.stdin.write(job.model_dump_json(by_alias=True).encode() + b"\n")
                child.stdin.flush()
            for line in child.stdout:
                if line.endswith(b"\n"):
                    yield (message := json.loads(line))
                    if message[0] == "finished":
                        return
        finally:
            timer.cancel()
            child.kill()
            with suppress(OSError):
                child.stdin.close()
        if timed_out.is_set():
            yield ["failure", messages.TIME_LIMIT(minutes=minutes)]
        else:
            stderr.seek(0)
            cause = stderr.read().decode(errors="replace").strip().rpartition("\n")[2] or messages.EXIT_STATUS(
                status=child.wait()
            )
            yield ["failure", messages.PROCESS_ENDED(cause=cause)]
