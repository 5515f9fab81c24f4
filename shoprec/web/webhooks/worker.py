"""The server's thread that applies product deliveries, so that a response never waits for the shop's database."""

import logging
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread

from shoprec.errors import ShoprecError
from shoprec.messages import get_error_message
from shoprec.messages.webhooks import UPDATE_FAILED
from shoprec.services import webhooks

POLL_INTERVAL_SECONDS = 2  # finds the deliveries that a crawl or a restore has made pending again
MIN_INTERVAL_SECONDS = 0.5  # lets a burst of deliveries share one update
RETRY_INTERVAL_SECONDS = 30
SHUTDOWN_TIMEOUT_SECONDS = 5

logger = logging.getLogger(__name__)


class DeliveryWorker(Thread):
    """A daemon thread: the queue is durable, so shutdown need not wait for an import's write lock."""

    def __init__(self, shop_directory: Path) -> None:
        super().__init__(name="webhooks", daemon=True)
        self.shop_directory = shop_directory
        self.wakeup, self._stopping = Event(), Event()

    def run(self) -> None:
        while not self._stopping.is_set():
            self.wakeup.clear()
            self._stopping.wait(MIN_INTERVAL_SECONDS if self._apply_deliveries() else RETRY_INTERVAL_SECONDS)
            self.wakeup.wait(POLL_INTERVAL_SECONDS)

    def stop_thread(self) -> None:
        self._stopping.set()
        self.wakeup.set()
        self.join(SHUTDOWN_TIMEOUT_SECONDS)

    def _apply_deliveries(self) -> bool:
        try:
            webhooks.apply_product_deliveries(self.shop_directory)
        except Exception as error:  # the thread must outlive any failure
            reason = UPDATE_FAILED(error=get_error_message(error))
            logger.error("%s", reason)
            with suppress(ShoprecError, OSError):
                webhooks.record_failure(self.shop_directory, "", "", reason)
            return False
        return True
