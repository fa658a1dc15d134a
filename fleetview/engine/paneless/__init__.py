"""Recording the turns of the agents that `run` becomes, where no pane's watcher does.

`note` stores a run before its `exec`. After that any process that may write makes passes (`passes`): it finds each
run's transcript (`search`, `matching`), reads the run's own part of it (`reading`), and steps its turns (`commit`).
No lease is needed, because a pass is committed only if the rows that it began from are unchanged.
"""
