"""The JSON of a host's check."""

from fleetview.core.model.source import HostReport
from fleetview.public import types


def export_host(report: HostReport) -> types.Host:
    return {
        "host": report.name,
        "state": report.state.value,
        "error": report.error,
        "advice": report.advice,
        "release": report.release,
        "round_trip": report.round_trip,
        "servers": list(report.sockets),
        "agents": report.agents,
        "need_operator": report.need_operator,
        "read_only": report.read_only,
        "warnings": list(report.warnings),
    }
