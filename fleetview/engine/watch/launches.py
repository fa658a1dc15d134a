"""How an agent was started, as far as that can be stored."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from fnmatch import translate
from functools import cache, lru_cache
from itertools import pairwise

from msgspec.structs import replace

from fleetview.agents.base import Agent
from fleetview.agents.toolkit.options import kept_options
from fleetview.agents.toolkit.programs import Command
from fleetview.core.model.launch import Launch
from fleetview.core.text.redact import mask_key_like, secrets_in
from fleetview.core.text.secret_variables import is_secret_name, reads_as_path
from fleetview.engine.context import Context
from fleetview.engine.watch.start_command import restore_arguments
from fleetview.engine.watch.wrappers import find_wrapping
from fleetview.host.panes import ListedPane
from fleetview.host.processes import Process

_GENERAL_VARIABLES = """
    COLORTERM EDITOR HOME LANG LANGUAGE LC_* LOGNAME NO_COLOR PATH SHELL TMPDIR TZ USER VIRTUAL_ENV VISUAL XDG_*_DIR
    XDG_*_DIRS XDG_*_HOME ALL_PROXY HTTPS_PROXY HTTP_PROXY NO_PROXY all_proxy http_proxy https_proxy no_proxy
    NODE_EXTRA_CA_CERTS SSL_CERT_DIR SSL_CERT_FILE AWS_DEFAULT_REGION AWS_PROFILE AWS_REGION
    GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_LOCATION GOOGLE_CLOUD_PROJECT SIMULATED_PACE
"""
# A field or a header whose value is a secret, however plain that value looks.
_SECRET_FIELD = re.compile(
    r"""(?i)(authorization|api[-_]?key|token|password|secret)\\?["']?\s*[=:]\s*\\?["']?[^\s"'$]{8}"""
)


def describe_launch(context: Context, agent: Agent, process: Process, listed: ListedPane) -> Launch:
    restore_arguments(process, listed)
    launch = launch_of(context, agent, _arguments_of(agent, process), process.environment, process.cwd)
    wrapping = find_wrapping(agent, process, listed)
    wrapper = wrapping.words
    gaps = [*launch.gaps, *wrapping.gaps, *agent.launch_gaps(process)]
    if Secrets(context, process.environment).are_in(wrapper):
        gaps.append(f"the wrapper {Command.parse(wrapper).program}, whose options hold a secret")
        wrapper = ()
    if _has_lost_arguments(agent, process):
        gaps.append("its options, which it has overwritten")
    if process.is_environment_assumed or not process.environment:
        gaps.append("its variables, which cannot be read")
    shell = wrapping.shell.id if wrapping.shell else None
    return replace(launch, program=(*wrapper, *launch.program), shell=shell, gaps=tuple(gaps))


def launch_of(
    context: Context, agent: Agent, argv: Sequence[str], environment: Mapping[str, str], folder: str
) -> Launch:
    """For a command that begins with the CLI, or with its interpreter."""
    secrets = Secrets(context, environment)
    path = Command.parse(argv).path
    length = argv.index(path) + 1 if path in argv else 1
    arguments = agent.without_key_arguments(argv[length:])
    kept = kept_options(arguments, agent.spec.options, secrets.are_in)
    variables = {}
    for name, value in environment.items():
        if is_listed(name, agent.spec.safe_variables) and not secrets.are_in([value]):
            variables[name] = value
    others = tuple(sorted(environment.keys() - variables.keys()))
    return Launch(tuple(argv[:length]), kept.words, folder, variables, others, gaps=kept.gaps)


def is_listed(variable: str, patterns: str) -> bool:
    """Whether it is one of an adapter's, or one that any program may depend on."""
    return _pattern_of(f"{_GENERAL_VARIABLES} {patterns}").match(variable) is not None


@cache
def _pattern_of(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns.split())))


class Secrets:
    """Judges what may be stored of one agent."""

    def __init__(self, context: Context, environment: Mapping[str, str]) -> None:
        self._intake = context.intake
        self._known = secrets_in(environment, os.path.lexists)

    def are_in(self, words: Sequence[str]) -> bool:
        text = " ".join(words)
        if any(secret in text for secret in self._known) or self._intake.own_secrets_in(text):
            return True
        return _looks_secret(tuple(words))


@lru_cache(maxsize=256)  # the agents of a fleet have most values in common
def _looks_secret(words: tuple[str, ...]) -> bool:
    for name, value in pairwise(words):
        is_name = name.startswith("-") or name.isupper()
        if is_name and "=" not in name and secrets_in({name.lstrip("-"): value}, reads_as_path):
            return True
    for word in words:
        name, _, value = word.partition("=")
        if is_secret_name(name) and secrets_in({name.lstrip("-"): value}, reads_as_path):
            return True
        if secrets_in({"": word}, reads_as_path) or _SECRET_FIELD.search(word):
            return True
        if not word.startswith("/") and mask_key_like(word) != word:
            return True
    return False


def _arguments_of(agent: Agent, process: Process) -> Sequence[str]:
    return (agent.spec.program,) if process.has_erased_arguments or not process.argv else process.argv


def _has_lost_arguments(agent: Agent, process: Process) -> bool:
    """A title fills the room that the command line had. If the program alone needed all of that, it had no options."""
    if not process.has_erased_arguments:
        return not process.argv
    script = shutil.which(agent.spec.program, path=process.environment.get("PATH", ""))
    return script is None or len(os.fsencode(f"node {script}")) != len(" ".join(process.argv))
