"""Which process's environment says what an agent pays with. It is not always the one that stands for the agent."""

from fleetview.agents.base import AccountInDoubtError
from fleetview.agents.toolkit.programs import Command, is_shell
from fleetview.engine.watch.tracked import TrackedAgent
from fleetview.host.processes import Process, ProcessTable

# Programs that show what runs on another machine, in a container, or as another user.
_CLIENTS = """
    apptainer autossh aws az coder container daytona dbclient devcontainer devpod distrobox distrobox-enter doas docker
    docker-compose et finch fly flyctl gcloud gh incus kubectl lima limactl lxc machinectl mosh mosh-client multipass
    nerdctl oc orb podman podman-remote sbx singularity ssh sshpass su sudo tailscale telnet toolbox tsh vagrant
"""


def find_payer(tracked: TrackedAgent) -> Process | None:
    """None if there is nothing to go by. Raises `AccountInDoubtError` where what there is would mislead."""
    liveness = tracked.liveness
    if tracked.transcript.last_result.runner_pays and liveness.daemon and liveness.daemon_alive:
        return liveness.daemon
    process = tracked.process
    if process is None or tracked.is_gone or tracked.run.left_pane:
        return None
    if tracked.run.recognised and not is_shell(process):
        return process

    # A script, or a program that a pane option names, stands for the agent.
    use = tracked.credentials
    for member in ProcessTable().family(process.pid, skip=lambda other: not other.shares_session_with(process)):
        if not is_shell(member) and tracked.agent.recognise(member.name, member.argv, member.executable):
            use.is_elsewhere = False
            return member
        if Command.parse(member.argv, member.name).program in _CLIENTS.split():
            use.is_elsewhere = True

    spec = tracked.agent.spec
    has_own_variable = any(name in process.environment for name in (spec.folder_variable, *spec.key_variables))
    if not (tracked.run.recognised or tracked.transcript.position.is_bound or has_own_variable):
        return None
    if use.is_elsewhere:
        raise AccountInDoubtError("it runs behind ssh or in a container, where the logins are not this machine's")
    return process
