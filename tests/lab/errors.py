"""The lab's own failures."""


class LabError(Exception):
    """Something that the lab cannot do, in words for whoever runs it."""
