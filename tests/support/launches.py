"""Accounts in the settings, and `fleetview run` in a pane."""


def name_accounts(sim, fleetview, agent, accounts):
    entry = "[[credentials]]\nname = '{0}-{1}'\nagent = '{0}'\nfolder = '{2}'\n"
    fleetview.configure("".join(entry.format(agent, account, sim.folder(agent, account)) for account in accounts))


def run_in_pane(sim, fleetview, name, *words, env=None):
    environment = sim.environment() | (env or {})
    return sim.tmux.spawn(
        "env", f"PATH={environment['PATH']}", *fleetview.argv("run", *words), name=name, env=environment
    )
