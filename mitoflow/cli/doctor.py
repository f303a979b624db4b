"""The command that checks an installation."""

import typer

from mitoflow.cli.options import examples

app = typer.Typer()


@app.command(epilog=examples("doctor"))
def doctor() -> None:
    """Show versions, devices, the workspace, and which servers respond."""
    from mitoflow.mlops.doctor import examine

    faults = 0
    for finding in examine():
        print(
            f"{finding.subject:<12}{'FAULT: ' if finding.fault else ''}{finding.text}", flush=True
        )
        faults += finding.fault
    raise typer.Exit(min(faults, 1))
