"""Child processes of the server."""

import multiprocessing
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from typing import ParamSpec, TypeVar

from shoprec.errors import ShoprecError
from shoprec.messages.tasks import WORKER_FAILED

PROCESS_CONTEXT = multiprocessing.get_context("spawn")  # a fork would copy the server's threads and connections

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def call_in_process(
    function: Callable[Parameters, Result], *args: Parameters.args, **kwargs: Parameters.kwargs
) -> Result:
    """Call `function` in a child process, so that its CPU time and memory do not affect the server's requests."""
    receiver, sender = PROCESS_CONTEXT.Pipe(duplex=False)
    process = PROCESS_CONTEXT.Process(target=_send_outcome, args=(sender, partial(function, *args, **kwargs)))
    with sender:
        process.start()
    try:
        outcome: Result | Exception = receiver.recv()
    except EOFError:
        outcome = ShoprecError(WORKER_FAILED())
    finally:
        receiver.close()
        process.join()
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _send_outcome(sender: Connection, function: Callable[[], object]) -> None:
    try:
        outcome = function()
    except (ShoprecError, OSError) as error:
        outcome = error
    sender.send(outcome)
