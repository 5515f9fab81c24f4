"""The `run`, `daemon` and `status` commands."""

import logging
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Annotated, Literal

import typer

from shoprec.cli.options import get_shop
from shoprec.cli.output import print_json, print_stdout


def run_job(
    context: typer.Context,
    accept: Annotated[
        bool, typer.Option("--accept", help="Publish even if most products can no longer be shown.")
    ] = False,
    wait: Annotated[bool, typer.Option("--wait", help="Queue behind a job that is in progress.")] = False,
    scheduled: Annotated[bool, typer.Option("--scheduled", hidden=True)] = False,  # set by the daemon
) -> None:
    """Run the whole job once: collect, score reviews, filter, train, publish."""
    if scheduled:
        _enable_log_timestamps()
    report = get_shop(context).run(accept=accept, wait=wait or scheduled, notify=not scheduled)
    print_stdout(report)
    raise typer.Exit(bool(report.failures))


def run_daemon(context: typer.Context) -> None:
    """Run the job on the schedule, until stopped."""
    _enable_log_timestamps()
    get_shop(context).daemon()


def show_status(
    context: typer.Context,
    output_format: Annotated[Literal["table", "json"], typer.Option("--format", help="The output format.")] = "table",
) -> None:
    """Show the last and next run, row counts and warnings. Exit with 1 if the shop needs attention."""
    from shoprec.pipeline.report import format_qualities

    status = get_shop(context).status()
    if output_format == "json":
        print_json(asdict(status))
        raise typer.Exit(bool(status.faults))

    run = status.last_run
    lines = {
        "Last run": f"{run['run_id']}, {run['status']}, started {_format_time(run['started_at'])}" if run else "never",
        "Lists made": _format_time(status.published),
        "Next run": f"{status.next_run:%Y-%m-%d %H:%M %Z}"
        + ("" if status.daemon else ", if `shoprec serve` or `shoprec daemon` is started"),
        "Newest order": _format_time(status.newest_order),
        "Catalog read": _format_time(status.catalogue_loaded),
        "Rows": ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in status.counts.items()),
    }
    for row in status.imports:
        lines[f"Import {row['import_id']}"] = f"{row['source']}: {row['added']:,} added, {row['updated']:,} updated"
    for label, text in lines.items():
        print_stdout(f"{label:<15} {text}")
    for line in format_qualities(status.quality, status.list_qualities):
        print_stdout(line)
    for label, messages in (("Note", status.warnings), ("Problem", status.faults)):
        for message in messages:
            print_stdout(f"{label}: {message}")
    raise typer.Exit(bool(status.faults))


def _enable_log_timestamps() -> None:
    for handler in logging.getLogger("shoprec").handlers:
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))


def _format_time(timestamp: datetime | None) -> str:
    """Format a timestamp together with its age."""
    if timestamp is None:
        return "none"
    hours = (datetime.now(UTC) - timestamp).total_seconds() / 3600
    age = f"{hours * 60:.0f} min" if hours < 2 else f"{hours:.0f} hours" if hours < 48 else f"{hours / 24:,.0f} days"
    return f"{timestamp:%Y-%m-%d %H:%M} ({age} ago)"
