from collections.abc import Sequence
from pathlib import Path

import click

from setpoint.cli.approval import require_yes
from setpoint.cli.options import (
    format_option,
    ignore_service_option,
    lock_timeout_option,
    stack_argument,
    target_options,
    template_options,
    yes_option,
)
from setpoint.cli.output import Exit, print_json, remember_bundle, styled
from setpoint.client.target import Target


@click.command()
@stack_argument
@click.option(
    "--out",
    metavar="FOLDER",
    type=click.Path(path_type=Path),
    help="Write STACK.yaml there, from what exists.",
)
@click.option(
    "--only", metavar="KIND:NAME", multiple=True, help="With --out: this object, and all that it needs."
)
@click.option(
    "--ignore-marks",
    is_flag=True,
    help="With --out: also take what has the mark of another state or of Kubernetes.",
)
@template_options
@click.option(
    "--match",
    "matches",
    metavar="PATH=ID",
    multiple=True,
    help="With -t: this resource's object. No ID means none.",
)
@ignore_service_option
@click.option("--dry-run", is_flag=True, help="Write the files and show the plan, but adopt nothing.")
@yes_option
@lock_timeout_option
@target_options
@format_option
def capture(
    stack: str,
    out: Path | None,
    only: Sequence[str],
    ignore_marks: bool,
    template: str | None,
    environments: Sequence[str],
    parameters: Sequence[str],
    parameter_files: Sequence[str],
    matches: Sequence[str],
    ignored: Sequence[str],
    dry_run: bool,
    yes: bool,
    target: Target,
    as_json: bool,
) -> Exit:
    """Bring objects that exist under management, as a stack.

    With --out, it writes a template of what no stack owns. With -t, it finds the objects of that template,
    as after a lost state. The cloud is not changed.

    \b
    Examples:
      setpoint capture web --out web --only server:web1
      setpoint capture web -t web.yaml
    """
    from setpoint.cli.operations import Dialogue
    from setpoint.cli.plan_view import show_plan
    from setpoint.cli.session import with_engine
    from setpoint.client.capturing import CaptureFiles
    from setpoint.client.requests import ChangeOptions
    from setpoint.client.session import Session
    from setpoint.engine.operations.capture.proposal import capture_project, capture_template
    from setpoint.engine.state.names import check_stack_name
    from setpoint.engine.views.plans import login_report, plan_report
    from setpoint.model.problems import SetpointError

    check_stack_name(stack)
    if out and (template or environments or parameters or parameter_files or matches):
        raise click.UsageError("--out writes a template, so it takes no template, parameters or --match.")
    if not out and (only or not (template or target.entry)):
        raise click.UsageError("--only needs --out FOLDER." if only else "Give --out FOLDER, or -t FILE.")
    if ignore_marks and not out:
        raise click.UsageError("--ignore-marks needs --out FOLDER.")
    if not all("=" in each for each in matches):
        raise click.UsageError("--match takes PATH=ID.")
    files = CaptureFiles.of(out, stack) if out else None
    given = ChangeOptions(
        target, template, environments, parameters, parameter_files, on_read=remember_bundle
    )
    if not files:
        given.read_files()

    async def work(session: Session) -> Exit:
        stacks, dialogue = session.stacks, Dialogue(session, stack, as_json, yes)
        await dialogue.wait()
        engine = stacks.context_for(stacks.root(stack))
        if files:
            found = await capture_project(engine, files.bundle, only, ignored, by_marks=not ignore_marks)
            files.write(found.bundle)
            dialogue.say(styled(f"Wrote {files.template} and {files.environment}."))
        else:
            request = await given.request(session)
            assert request.bundle
            chosen = request.declared.adoptions | dict(each.split("=", 1) for each in matches)
            found = await capture_template(engine, request.bundle, chosen, ignored)
        show_plan(found.plan, session.login, err=as_json)
        if not (found.added or found.basis):
            raise SetpointError(
                f"No object of stack {stack} was found. Check its name, the project and the region."
            )
        if not found.added:
            dialogue.say(f"Stack {stack} already has every object that was found.")
        elif dry_run:
            dialogue.say("Nothing was adopted, since this is a dry run.")
        else:
            require_yes(
                f"Adopt these as stack {stack}? A destroy would then delete them.", yes, session.login
            )
            await stacks.apply_capture(found)
            words = ["-t", str(files.template), "-e", str(files.environment)] if files else ["--existing"]
            dialogue.say(styled(f"Captured. Next: {target.command('plan', stack, *words)}"))
        if as_json:
            print_json(plan_report(found.plan) | login_report(session.login))
        return Exit.DONE

    return with_engine(target, work)
